// SPDX-License-Identifier: LGPL-2.1-or-later

import { Camera } from "./camera.js";
import { address, askJson, repeat } from "./dom.js";
import { offerCameras, refreshEvents } from "./events.js";

const cameras = new Map();
const summary = document.getElementById("summary");

async function refreshCameras() {
  let list;
  try {
    list = await askJson(address("api", "cameras"));
  } catch {
    summary.textContent = "The site does not answer.";
    for (const camera of cameras.values()) camera.showLost();
    return;
  }
  for (const [name, camera] of cameras) {
    if (list.some((status) => status.name === name)) continue;
    camera.card.remove();
    cameras.delete(name);
  }
  for (const status of list) {
    if (!cameras.has(status.name))
      cameras.set(status.name, new Camera(status.name, document.getElementById("cameras")));
    cameras.get(status.name).show(status);
  }
  offerCameras([...cameras.keys()]);
  const online = list.filter((status) => status.online).length;
  summary.textContent = `${online} of ${list.length} online`;
}

repeat(1000, refreshCameras);
repeat(2000, refreshEvents);
