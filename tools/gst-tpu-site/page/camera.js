// SPDX-License-Identifier: LGPL-2.1-or-later

// One camera's card: its live picture, counts, health and CPU time.

import { address, ask, html, repeat } from "./dom.js";
import { Editor } from "./editor.js";

// Rates are taken over this many answers, which come one a second.
const HISTORY = 10;
const COSTS = ["decoding", "model", "rest"];

export class Camera {
  constructor(name, parent) {
    this.name = name;
    this.card = document.getElementById("camera").content.firstElementChild.cloneNode(true);
    this.history = [];
    this.find("h2").textContent = name;
    parent.append(this.card);
    this.editor = new Editor(name, this.card);
    // A camera that is scrolled out of view is not asked for pictures, so none are made.
    new IntersectionObserver((entries) => (this.isInView = entries.at(-1).isIntersecting)).observe(
      this.find(".view"),
    );
    repeat(100, () => this.refreshPicture(), () => this.card.isConnected);
  }

  find(selector) {
    return this.card.querySelector(selector);
  }

  async refreshPicture() {
    if (!this.isInView || !this.isOnline) return;
    const url = `${address("api", "cameras", this.name, "picture")}?after=${this.number ?? ""}`;
    const response = await ask(url);
    if (response.status !== 200) return;
    const image = this.find("img");
    const picture = URL.createObjectURL(await response.blob());
    this.number = response.headers.get("Picture-Number");
    URL.revokeObjectURL(image.src);
    image.src = picture;
  }

  showState(isOnline, word) {
    this.isOnline = isOnline;
    this.card.classList.toggle("offline", !isOnline);
    this.find(".state").textContent = word;
  }

  showLost() {
    this.showState(false, "unknown");
  }

  show(status) {
    const reason = status.online ? "" : status.source.reason;
    this.showState(status.online, status.online ? "online" : "offline");
    this.find(".problem").textContent = status.error || reason || status.warning || "";
    if (status.width) this.find(".view").style.aspectRatio = `${status.width} / ${status.height}`;
    this.editor.show(status);
    this.showCounts(status.counts);
    this.showRates(status);
  }

  showCounts(counts) {
    const rows = counts.map((count) => {
      const inside = "zone" in count ? `${count.inside} inside` : "";
      const cells = [inside, `${count.in} in`, `${count.out} out`].map((text) => html("td", {}, text));
      return html("tr", {}, html("th", {}, count.name), ...cells);
    });
    this.find(".counts").replaceChildren(...rows);
  }

  showRates(status) {
    const now = { time: performance.now() / 1000, ...status.cpu_seconds, ...status.inference };
    this.history = [...this.history.slice(1 - HISTORY), now];
    const [then] = this.history;
    const rate = (name) => Math.max((now[name] - then[name]) / (now.time - then.time) || 0, 0);
    const health = [
      `${status.source.rate.toFixed(1)} frames/s`,
      `${(rate("done") + rate("late")).toFixed(1)} inferences/s`,
      `${Math.round(now["lag-p95"] / 1e6)} ms behind`,
      `${status.source.reconnections} reconnections`,
    ];
    if (rate("skipped-overload") > 0)
      health.push(`${rate("skipped-overload").toFixed(1)} frames/s skipped for overload`);
    this.find(".health").textContent = health.join(" · ");

    const shares = COSTS.map((cost) => 100 * rate(cost));
    shares.forEach((share, i) => (this.find(".cpu").children[i].style.width = `${share}%`));
    this.find(".legend").replaceChildren(
      ...COSTS.map((cost, i) => html("span", {}, `${cost} ${shares[i].toFixed(1)}%`)),
      "of a core",
    );
  }
}
