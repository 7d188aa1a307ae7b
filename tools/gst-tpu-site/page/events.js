// SPDX-License-Identifier: LGPL-2.1-or-later

// The list of events, its filters, and the player of their clips.

import { address, askJson, html } from "./dom.js";
import { drawPlot } from "./plot.js";

const PAGE = 48;
// A picture is written when its track is at its best, which may be this long after the event.
const PATIENCE_MILLISECONDS = 10 * 60 * 1000;

const [list, older, player, cameraFilter, labelFilter, span] = [
  "events",
  "older",
  "player",
  "camera-filter",
  "label-filter",
  "span",
].map((id) => document.getElementById(id));
const video = player.querySelector("video");
let wanted = PAGE;

function offer(select, values) {
  for (const value of values)
    if (value && ![...select.options].some((option) => option.value === value))
      select.append(html("option", { value }, value));
}

export function offerCameras(names) {
  offer(cameraFilter, names);
}

function describe(event) {
  const what = {
    cross: `crossed ${event.line} ${event.direction}`,
    enter: `entered ${event.zone}`,
    leave: `left ${event.zone}`,
    loiter: `loitered in ${event.zone}`,
    appear: "appeared",
  }[event.kind];
  return `${event.label ?? `class ${event.class}`} ${what ?? event.kind}`;
}

function play(event) {
  const clip = address("api", "events", event.id, "clip");
  player.querySelector("h2").textContent = `${event.camera}: ${describe(event)}`;
  player.querySelector(".problem").textContent = "";
  Object.assign(player.querySelector("a"), { href: clip, download: event.clip.split("/").at(-1) });
  video.poster = event.snapshot ? address("api", "events", event.id, "snapshot") : "";
  video.src = clip;
  player.showModal();
  video.play().catch(console.warn);
}

function makeItem(event) {
  const when = new Date(event.time).toLocaleString([], { dateStyle: "short", timeStyle: "medium" });
  const image = html("img", { alt: "", loading: "lazy" });
  const caption = [html("b", {}, describe(event)), html("small", {}, `${event.camera} · ${when}`)];
  const button = html("button", {}, ...(event.snapshot ? [image] : []), ...caption);
  const load = () => (image.src = address("api", "events", event.id, "snapshot"));

  if (event.snapshot) load();
  image.addEventListener("error", () => {
    if (image.isConnected && Date.now() - Date.parse(event.time) < PATIENCE_MILLISECONDS)
      setTimeout(load, 2000);
  });
  if (event.clip) button.addEventListener("click", () => play(event));
  return html("li", { "data-id": event.id }, button);
}

function askEvents(before = "") {
  const query = { camera: cameraFilter.value, label: labelFilter.value, limit: PAGE, before };
  return askJson(`${address("api", "events")}?${new URLSearchParams(query)}`);
}

export async function refreshEvents() {
  const [camera, label] = [cameraFilter.value, labelFilter.value];
  const [events, hours] = await Promise.all([
    askEvents(),
    askJson(`${address("api", "hours")}?hours=${span.value}`),
  ]);
  if (camera !== cameraFilter.value || label !== labelFilter.value) return;

  // Items that are there stay, so that their pictures are not fetched again.
  const known = events.findIndex((event) => event.id === list.firstChild?.dataset.id);
  if (known < 0) {
    list.replaceChildren();
    older.hidden = events.length < PAGE;
  }
  list.prepend(...events.slice(0, known < 0 ? PAGE : known).map(makeItem));
  while (list.children.length > wanted) {
    list.lastChild.remove();
    older.hidden = false;
  }
  offer(labelFilter, [...events, ...hours].map((row) => row.label));
  const shown = hours.filter((row) => (!camera || row.camera === camera) && (!label || row.label === label));
  drawPlot(document.getElementById("plot"), shown, Number(span.value));
}

for (const select of [cameraFilter, labelFilter, span])
  select.addEventListener("change", () => {
    wanted = PAGE;
    list.replaceChildren();
    refreshEvents();
  });
older.addEventListener("click", async () => {
  older.hidden = true;
  const events = await askEvents(list.lastChild?.dataset.id);
  wanted += PAGE;
  list.append(...events.map(makeItem));
  older.hidden = events.length < PAGE;
});
video.addEventListener("error", () => {
  player.querySelector(".problem").textContent =
    "This clip does not play here. It may be gone, still being written, or in a codec that this " +
    "browser lacks. Save it to use another player.";
});
player.querySelector("button").addEventListener("click", () => player.close());
player.addEventListener("close", () => video.pause());
