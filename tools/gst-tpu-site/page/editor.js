// SPDX-License-Identifier: LGPL-2.1-or-later

// Shows a camera's zones, lines and ignored areas over its picture, and lets them be drawn and
// dragged. Points are [x, y] in shares of the picture, and an area is [name, points].

import { address, ask, svg } from "./dom.js";

const KINDS = { zones: "zone", lines: "line", "ignore-areas": "ignored" };
// A drag that is shorter than this share of the picture is a tap.
const LEAST_DRAG = 0.02;
// An answer that was on its way during a change would undo it on the screen.
const SETTLING_MILLISECONDS = 1500;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Editor {
  constructor(camera, card) {
    this.camera = camera;
    this.card = card;
    this.canvas = card.querySelector("svg");
    this.areas = { zones: [], lines: [], "ignore-areas": [] };
    this.quietAt = 0;

    this.on(".edit", "click", () => {
      this.isEditing = !this.isEditing;
      this.select();
    });
    for (const kind of Object.keys(KINDS))
      this.on(`[data-add=${kind}]`, "click", () => this.select(undefined, kind));
    this.on(".name", "change", (event) => this.change((area) => (area[0] = event.target.value)));
    this.on(".turn", "click", () => this.change((area) => area[1].reverse()));
    this.on(".remove", "click", () => {
      this.change((area, list) => list.splice(list.indexOf(area), 1));
      this.select();
    });
    this.on("svg", "pointerdown", (event) => this.press(event));
    this.on("svg", "pointermove", (event) => this.move(event));
    this.on("svg", "lostpointercapture", () => this.release());
    new ResizeObserver(() => this.draw()).observe(card.querySelector(".view"));
  }

  on(selector, type, listener) {
    this.card.querySelector(selector).addEventListener(type, listener);
  }

  show(status) {
    this.card.querySelector(".edit").disabled = !status.width && !this.isEditing;
    if (!status.width || this.drag || performance.now() < this.quietAt) return;
    for (const kind of Object.keys(KINDS)) this.areas[kind] = status[kind] ?? [];
    if (this.selected && !this.areas[this.selected.kind][this.selected.index]) this.select();
    this.draw();
  }

  // `selected` is {kind, index}. `adding` is the kind that the next drag makes.
  select(selected, adding) {
    const find = (selector) => this.card.querySelector(selector);
    this.selected = selected;
    this.adding = adding;
    this.card.classList.toggle("editing", this.isEditing);
    find(".edit").textContent = this.isEditing ? "Done" : "Edit areas";
    find(".tools").hidden = !this.isEditing;
    find(".name").hidden = find(".remove").hidden = !selected;
    find(".turn").hidden = selected?.kind !== "lines";
    if (selected) find(".name").value = this.areas[selected.kind][selected.index][0];
    for (const button of this.card.querySelectorAll("[data-add]"))
      button.setAttribute("aria-pressed", button.dataset.add === adding);
    find(".hint").textContent = adding
      ? "Drag across the picture."
      : "Drag a shape or its points. A faint point adds one, and one dropped on its neighbour goes.";
    this.draw();
  }

  change(edit) {
    const { kind, index } = this.selected;
    edit(this.areas[kind][index], this.areas[kind]);
    this.save(kind);
  }

  // Changes are sent one after another, so that the last one made is the one that stays.
  save(kind) {
    const hint = this.card.querySelector(".hint");
    const url = address("api", "cameras", this.camera, kind);
    // An area that the file gives in pixels may reach past the picture's edge.
    const body = JSON.stringify(this.areas[kind], (_, value) =>
      typeof value === "number" ? clamp(value, 0, 1) : value,
    );
    this.quietAt = Infinity;
    this.saving = Promise.resolve(this.saving).then(async () => {
      try {
        const text = await (await ask(url, { method: "PUT", body })).text();
        hint.textContent = `Saved. In the site's file it would be ${kind}: ${JSON.stringify(text)}`;
      } catch (error) {
        hint.textContent = `Not saved. ${error.message}`;
      }
      this.quietAt = performance.now() + SETTLING_MILLISECONDS;
    });
  }

  locate(event) {
    const box = this.canvas.getBoundingClientRect();
    return [(event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height].map((share) =>
      clamp(share, 0, 1),
    );
  }

  add(kind) {
    const list = this.areas[kind];
    let number = 1;
    while (list.some(([name]) => name === KINDS[kind] + number)) number++;
    return { kind, index: list.push([KINDS[kind] + number, []]) - 1 };
  }

  press(event) {
    if (!this.isEditing) return;
    // A name that is being typed is saved before the selection changes.
    this.card.querySelector(".name").blur();
    const start = this.locate(event);
    const isNew = Boolean(this.adding);
    const selected = isNew ? this.add(this.adding) : event.target.closest("g")?.selection;
    const { point, isMiddle } = event.target;
    this.select(selected);
    if (!selected) return;
    const area = this.areas[selected.kind][selected.index];
    const before = structuredClone(area[1]);
    if (isMiddle) area[1].splice(point, 0, start);
    this.drag = { area, start, isNew, point, before, distance: 0 };
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    if (!this.drag) return;
    const { area, start, isNew, point, before } = this.drag;
    const at = this.locate(event);
    this.drag.distance = Math.hypot(at[0] - start[0], at[1] - start[1]);
    if (isNew && this.selected.kind === "lines") area[1] = [start, at];
    else if (isNew) area[1] = [start, [at[0], start[1]], at, [start[0], at[1]]];
    else if (point !== undefined) area[1][point] = at;
    else {
      // The whole shape moves, until a point of it reaches the picture's edge.
      const shift = [0, 1].map((axis) => {
        const shares = before.map((place) => place[axis]);
        return clamp(at[axis] - start[axis], -Math.min(...shares), 1 - Math.max(...shares));
      });
      area[1] = before.map(([x, y]) => [x + shift[0], y + shift[1]]);
    }
    this.draw();
  }

  release() {
    const { area, isNew, point, before, distance } = this.drag ?? {};
    if (!area) return;
    const { kind } = this.selected;
    this.drag = undefined;
    if (isNew && distance < LEAST_DRAG) {
      this.areas[kind].pop();
      this.select(undefined, kind);
    } else if (distance === 0) {
      area[1] = before;
    } else {
      const [x, y] = area[1][point] ?? [];
      const isOnIt = (other) => other && Math.hypot(other[0] - x, other[1] - y) < LEAST_DRAG;
      const neighbours = [area[1].at(point - 1), area[1][(point + 1) % area[1].length]];
      if (neighbours.some(isOnIt) && area[1].length > (kind === "lines" ? 2 : 3))
        area[1].splice(point, 1);
      this.save(kind);
    }
    this.draw();
  }

  draw() {
    const { width, height } = this.canvas.getBoundingClientRect();
    const groups = Object.entries(this.areas).flatMap(([kind, list]) =>
      list.map(([name, shares], index) => {
        const points = shares.map(([x, y]) => [x * width, y * height]);
        const group = svg("g", { class: kind }, ...drawArea(kind, name, points, width));
        if (this.selected?.kind === kind && this.selected.index === index)
          group.append(...drawHandles(kind, points));
        return Object.assign(group, { selection: { kind, index } });
      }),
    );
    this.canvas.replaceChildren(...groups);
  }
}

function drawArea(kind, name, points, width) {
  if (points.length < 2) return [];
  const tag = kind === "lines" ? "polyline" : "polygon";
  const [[x, y], [nextX, nextY]] = points;
  const isRight = x > 0.8 * width;
  const place = { x: x + (isRight ? -8 : 8), y: Math.max(y, 0) + 18 };
  const parts = [
    svg(tag, { class: "grip", points }),
    svg(tag, { class: "shape", points }),
    svg("text", { ...place, "text-anchor": isRight ? "end" : "start" }, name),
  ];
  if (kind === "lines") {
    // The arrow points the way that counts as "in": to the right of one who walks along the line.
    const degrees = (Math.atan2(nextY - y, nextX - x) * 180) / Math.PI;
    const transform = `translate(${(x + nextX) / 2} ${(y + nextY) / 2}) rotate(${degrees})`;
    parts.push(svg("path", { class: "arrow", d: "M0 0V24M-6 17L0 24L6 17", transform }));
  }
  return parts;
}

function drawHandles(kind, points) {
  const handle = ([cx, cy], point, isMiddle) =>
    Object.assign(svg("circle", { cx, cy, r: isMiddle ? 5 : 7, class: isMiddle ? "middle" : "" }), {
      point,
      isMiddle,
    });
  const middles = points.slice(0, kind === "lines" ? -1 : undefined).map(([x, y], i) => {
    const [nextX, nextY] = points[(i + 1) % points.length];
    return handle([(x + nextX) / 2, (y + nextY) / 2], i + 1, true);
  });
  return [...middles, ...points.map((place, i) => handle(place, i, false))];
}
