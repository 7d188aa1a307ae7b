// SPDX-License-Identifier: LGPL-2.1-or-later

// Counts by the hour, as stacked columns.

import { html, svg } from "./dom.js";

const HOUR = 3600 * 1000;
const [LEFT, TOP, BOTTOM] = [36, 8, 110];

function nameSeries(row) {
  return [row.camera, row.place, row.direction || row.kind].filter(Boolean).join(" ");
}

// `rows` are those of /api/hours.
export function drawPlot(figure, rows, hours) {
  const names = [...new Set(rows.map(nameSeries))].sort();
  const first = (Math.floor(Date.now() / HOUR) - hours + 1) * HOUR;
  const columns = Array.from({ length: hours }, () => names.map(() => 0));
  for (const row of rows) {
    const column = columns[(Date.parse(row.hour) - first) / HOUR];
    if (column) column[names.indexOf(nameSeries(row))] += row.count;
  }
  const most = Math.max(1, ...columns.map((column) => column.reduce((a, b) => a + b, 0)));
  const weekday = hours > 24 ? "short" : undefined;
  const right = figure.clientWidth - 26;
  const step = (right - LEFT) / hours;
  const labelStep = [1, 2, 3, 6, 12, 24, 48].find((count) => count * step > 70) ?? hours;
  const parts = [0, most].flatMap((count) => {
    const y = count ? TOP : BOTTOM;
    return [
      svg("line", { x1: LEFT, x2: right, y1: y, y2: y }),
      svg("text", { x: LEFT - 6, y: y + 4, "text-anchor": "end" }, count),
    ];
  });

  columns.forEach((counts, i) => {
    const time = new Date(first + i * HOUR);
    const when = time.toLocaleString([], { weekday, hour: "numeric", minute: "2-digit" });
    const x = LEFT + i * step;
    let y = BOTTOM;
    const bars = counts.map((count, series) => {
      const height = (count / most) * (BOTTOM - TOP);
      y -= height;
      const title = svg("title", {}, `${when}, ${names[series]}: ${count}`);
      return svg("rect", { x, y, width: step * 0.85, height }, title);
    });
    parts.push(svg("g", { class: "column" }, ...bars));
    if (i % labelStep === 0 && x < right - 60) parts.push(svg("text", { x, y: BOTTOM + 16 }, when));
  });
  figure.replaceChildren(
    svg("svg", { role: "img", "aria-label": "Events in each hour" }, ...parts),
    html("figcaption", { class: "legend" }, ...names.map((name) => html("span", {}, name))),
  );
}
