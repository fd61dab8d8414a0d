import { h } from "./dom.js";
import { bytes, count, duration, moment } from "./format.js";
import { badge, card, choice, joined, nothing, pager, table } from "./parts.js";
import { logAddress, route, varied } from "./route.js";

function filters(page) {
  const { query } = route(), shown = query.get("show") ?? "";
  return h("div.filters",
    h("nav.segments", ["", "running", "failed", "twins", "slowest"].map((show) => choice(show || "all", varied({ show, offset: "" }), show === shown))),
    h("input", { type: "search", name: "search", value: query.get("search"), placeholder: "map-3, reduce, or a host", "aria-label": "Search" }),
    pager(page));
}

const outcome = (a) => [badge(a.Outcome), a.Twin && badge("twin")];

const remark = (a) => joined(a.Fraction > 0 && `${Math.floor(100 * a.Fraction)}%`, a.Outcome !== "cancelled" && a.Cause, a.Message);

export async function attemptsTab(_, ask) {
  const page = await ask("attempts");
  const list = table(page.Rows, [
    ["Task", (a) => h("a", { href: logAddress(a.Task) }, a.Task), "tight"],
    ["Attempt", (a) => a.Number, "number"],
    ["Outcome", (a) => [outcome(a), h("div.small", remark(a))]],
    ["Host", (a) => a.Host],
    ["Started", (a) => a.Host && moment(a.Start), "number"],
    ["Time", (a) => a.Host && duration(a.Elapsed), "number"],
    ["Read", (a) => a.BytesIn > 0 && bytes(a.BytesIn), "number"],
    ["Records in", (a) => a.RecordsIn > 0 && count(a.RecordsIn), "number"],
    ["Records out", (a) => a.RecordsOut > 0 && count(a.RecordsOut), "number"],
    ["Memory", (a) => a.PeakMemory > 0 && bytes(a.PeakMemory), "number"],
  ]);
  return [filters(page), h("section.card", page.Total > 0 ? list : nothing("No attempt matches.")), pager(page)];
}

export async function logsTab(_, ask) {
  const page = await ask("logs");
  const logs = page.Rows.map((a) => card(
    [h("a", { href: logAddress(a.Task) }, a.Task), outcome(a)], joined(`attempt ${a.Number}`, a.Host, duration(a.Elapsed)),
    h("p", remark(a)),
    a.Omitted > 0 && h("p.small", h("a", { href: logAddress(a.Task) }, `Show the ${bytes(a.Omitted)} before this`)),
    a.Text ? h("pre", h("samp", a.Text)) : h("p.small", "Nothing was written to standard error.")));
  return [filters(page), page.Total > 0 ? logs : h("section.card", nothing("No matching attempt has written to standard error.")), pager(page)];
}
