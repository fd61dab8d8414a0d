// The attempts of each node along time. All of a node's bars of one kind are one path, since a large job has
// more bars than a page can have elements.

import { h } from "./dom.js";
import { count, duration, stopwatch } from "./format.js";
import { card, joined, nothing } from "./parts.js";
import { logAddress, route, varied } from "./route.js";

// A track is this many units wide, and is stretched to fit.
const width = 1000;
// In the order in which they are painted, so that nothing hides a failure.
const kinds = ["cancelled", "map", "reduce", "map partial", "reduce partial", "lost", "failed", "twin", "cross"];
const steps = [1, 10, 100, 200, 500, ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n * 1000, n * 60_000]), ...[1, 2, 6, 12, 24, 168].map((n) => n * 3_600_000)]
  .sort((a, b) => a - b);

let shown, laneHeight, dragStart;

const unit = (time) => (width * (time - shown.From)) / (shown.To - shown.From);
const phaseOf = (bar) => ["map", "reduce"][bar.Phase];
const marked = (bar) => bar.Outcome === "failed" || bar.Outcome === "lost";
const kindOf = (bar) => ({ succeeded: phaseOf(bar), running: `${phaseOf(bar)} partial` })[bar.Outcome] ?? bar.Outcome;

/** Where a bar is drawn. One that matters stays wide enough to see. */
function extent(bar) {
  const least = marked(bar) || bar.Twin ? 8 : 1;
  const left = Math.min(Math.max(unit(bar.Start), 0), width - least);
  const length = Math.min(unit(bar.End), width) - left;
  return [left, Math.max(bar.Count === 1 ? length - 1 : length, least)];
}

export function timelineCard(timeline) {
  shown = timeline;
  if (timeline.Nodes.length === 0) return card("Timeline", null, nothing("No task has started."));
  const lanes = timeline.Nodes.reduce((sum, node) => sum + node.Lanes, 0);
  laneHeight = Math.min(Math.max(Math.floor(400 / lanes), 4), 20);
  const legend = [["map", "map"], ["reduce", "reduce"], ["map partial", "running"], ["failed", "failed"], ["lost", "lost"], ["cancelled", "cancelled"], ["twin", "twin"]];
  return card("Timeline", h("div.legend", legend.map(([kind, label]) => h("span", h("i", { class: kind }), label))),
    h("div.timeline",
      h("div.hosts", labels(timeline.Nodes)),
      h("div.tracks", ticks(), timeline.Nodes.map(track), h("div.brush"))),
    h("p.small", route().query.has("from")
      ? h("a", { href: varied({ from: "", to: "" }) }, "Show the whole job")
      : "Drag to zoom in. Click an attempt for its log."));
}

const rowHeight = (node) => `height: ${Math.max(node.Lanes * laneHeight, 14)}px`;

/** Several nodes may share a host. They come in order, and are numbered from the second. */
function labels(nodes) {
  let nth = 0;
  return nodes.map((node, i) => {
    nth = node.Host === nodes[i - 1]?.Host ? nth + 1 : 1;
    return h("div", { title: node.Host, style: rowHeight(node) }, h("span.clip", node.Host, nth > 1 && ` (${nth})`));
  });
}

function ticks() {
  const span = shown.To - shown.From, step = steps.find((s) => span / s <= 10) ?? span / 10;
  const marks = [];
  for (let t = Math.max(Math.ceil((shown.From - shown.Start) / step), 0) * step; shown.Start + t <= shown.To; t += step) {
    marks.push(h("div", { style: `left: ${(100 * unit(shown.Start + t)) / width}%` }, h("span", stopwatch(t, step))));
  }
  return h("div.ticks", marks);
}

function track(node, index) {
  const paths = Object.fromEntries(kinds.map((kind) => [kind, ""]));
  const height = laneHeight - (laneHeight > 8 ? 2 : 1);
  for (const bar of node.Bars ?? []) {
    const [left, length] = extent(bar), top = bar.Lane * laneHeight;
    const box = `M${left.toFixed(1)} ${top}h${length.toFixed(1)}v${height}h${-length.toFixed(1)}z`;
    paths[kindOf(bar)] += box;
    if (bar.Twin) paths.twin += box;
    if (marked(bar) && height >= 8) paths.cross += `M${(left + length - 6).toFixed(1)} ${top + height / 2 - 2.5}l4 5m0 -5l-4 5`;
  }
  return h("svg", { viewBox: `0 0 ${width} ${node.Lanes * laneHeight}`, preserveAspectRatio: "none", style: rowHeight(node), "data-node": index },
    kinds.map((kind) => paths[kind] !== "" && h("path", { class: kind, d: paths[kind] })));
}

function barAt({ target, clientX, clientY }) {
  const svg = target.closest?.(".tracks svg");
  if (!svg) return undefined;
  const node = shown.Nodes[svg.dataset.node], box = svg.getBoundingClientRect();
  const x = (width * (clientX - box.left)) / box.width, lane = Math.floor((node.Lanes * (clientY - box.top)) / box.height);
  const hits = (node.Bars ?? []).filter((bar) => {
    const [left, length] = extent(bar);
    return bar.Lane === lane && x >= left && x <= left + length + 1;
  });
  return hits.find(marked) ?? hits.find((bar) => bar.Twin) ?? hits.at(-1);
}

function showTip(event) {
  const tip = document.querySelector("#tip"), bar = dragStart === undefined && barAt(event);
  tip.hidden = !bar;
  if (!bar) return;
  tip.replaceChildren(
    h("b", bar.Task ?? `${count(bar.Count)} ${phaseOf(bar)} attempts`),
    h("div", joined(bar.Outcome, bar.Twin && "twin", marked(bar) && bar.Cause, duration(bar.End - bar.Start))));
  tip.style.left = `${Math.min(event.clientX + 12, document.body.clientWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

/** The stretch from the start of the drag to the pointer, as shares of the tracks' width. */
function dragged({ clientX }) {
  const box = document.querySelector(".tracks").getBoundingClientRect();
  return [dragStart, clientX].sort((a, b) => a - b).map((x) => Math.min(Math.max((x - box.left) / box.width, 0), 1));
}

addEventListener("pointerdown", (event) => {
  if (event.button === 0 && event.target.closest(".tracks")) dragStart = event.clientX;
});

addEventListener("pointermove", (event) => {
  showTip(event);
  if (dragStart === undefined) return;
  const [from, to] = dragged(event);
  document.querySelector(".brush").style.cssText = `left: ${100 * from}%; width: ${100 * (to - from)}%`;
});

addEventListener("pointerup", (event) => {
  if (dragStart === undefined) return;
  const [from, to] = dragged(event).map((share) => Math.round(shown.From + share * (shown.To - shown.From)));
  const bar = barAt(event);
  if (Math.abs(event.clientX - dragStart) > 4) location.hash = varied({ from, to });
  else if (bar) location.hash = bar.Task ? logAddress(bar.Task) : varied({ from: bar.Start, to: bar.End });
  release();
});

addEventListener("pointercancel", release);
addEventListener("hashchange", release);

function release() {
  dragStart = undefined;
  document.querySelector(".brush")?.removeAttribute("style");
  document.querySelector("#tip").hidden = true;
}
