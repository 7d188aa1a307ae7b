// SPDX-License-Identifier: LGPL-2.1-or-later

// Making elements and asking the site. Names and labels only ever become text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// An address relative to the page, without the password that a bookmark may have put in that.
export function address(...parts) {
  const path = parts.map(encodeURIComponent).join("/");
  return new URL(path, location.origin + location.pathname).href;
}

export async function ask(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15000), ...options });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function askJson(url) {
  return (await ask(url)).json();
}

// Calls `step` again and again, each time after the last has ended, while the tab is shown.
export async function repeat(milliseconds, step, goesOn = () => true) {
  while (goesOn()) {
    if (!document.hidden) await step().catch(console.warn);
    await new Promise((wake) => setTimeout(wake, milliseconds));
  }
}
