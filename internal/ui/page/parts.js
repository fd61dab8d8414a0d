// The pieces that several views are made of.

import { h } from "./dom.js";
import { count } from "./format.js";
import { varied } from "./route.js";

export const badge = (state) => h("span.badge", { "data-state": state }, state);

export const nothing = (...text) => h("p.nothing", text);

export const card = (title, aside, ...body) => h("section.card", h("div.heading", h("h2", title), h("div.aside", aside)), body);

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const choice = (label, href, chosen) => h("a", { href, "aria-current": chosen && "page" }, label);

/** Each column is a heading, a function from a row to its cell, and perhaps a class. */
export function table(rows, columns) {
  return h("div.scroll", h("table",
    h("thead", h("tr", columns.map(([heading, , kind]) => h("th", { class: kind }, heading)))),
    h("tbody", rows.map((row) => h("tr", columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))))))));
}

export function pairs(rows, kind) {
  return h("table.pairs", h("tbody", rows.map(([name, value]) => h("tr", h("th", name), h("td", { class: kind }, value)))));
}

export function pager({ Total, Offset, Size, Rows }) {
  const step = (label, offset, possible) => h("a.button", { href: possible && varied({ offset }) }, label);
  return Total > Size && h("div.pager",
    `${count(Offset + 1)}–${count(Offset + Rows.length)} of ${count(Total)}`,
    step("Previous", Math.max(Offset - Size, 0), Offset > 0),
    step("Next", Offset + Size, Offset + Size < Total));
}

/** A bar of shares from 0 to 1, by class. */
export function meter(shares) {
  return h("div.meter", Object.entries(shares).map(([kind, share]) => h("div", { class: kind, style: `width: ${100 * share}%` })));
}

export function progress({ Total, Done, Failed, Partial }, phase) {
  return meter({ [phase]: Done / Total, [`${phase} partial`]: Partial / Total, failed: Failed / Total });
}
