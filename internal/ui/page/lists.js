import { h } from "./dom.js";
import { count, duration, moment, plural } from "./format.js";
import { badge, card, joined, meter, nothing, pager, progress, table } from "./parts.js";
import { jobAddress } from "./route.js";

export async function jobsView(ask) {
  const page = await ask("jobs");
  const phase = (name, index) => ({ Phases: { [index]: p } }) =>
    p.Total > 0 && [h("div.small", `${count(p.Done)} of ${count(p.Total)}`), progress(p, name)];
  const list = table(page.Rows, [
    ["Job", (job) => [h("a.clip", { href: jobAddress(job.ID) }, job.Name || job.ID), h("div.small.code", job.ID)], "wide"],
    ["State", (job) => badge(job.State)],
    ["Maps", phase("map", 0), "bar"],
    ["Reducers", phase("reduce", 1), "bar"],
    ["Result", (job) => h("div.clip.small", { title: job.Error || job.Output }, job.Error || job.Output), "wide"],
    ["Submitted", (job) => job.Submitted > 0 && moment(job.Submitted), "number"],
    ["Time", (job) => job.Submitted > 0 && duration(job.Elapsed), "number"],
  ]);
  const none = nothing("No jobs yet. Start one, and it appears here: ", h("code", "hrun --mapper @tokencount --reducer @sum INPUT OUTPUT"));
  return { title: "Jobs", body: [h("h1", "Jobs"), h("section.card", page.Total > 0 ? list : none), pager(page)] };
}

export async function clustersView(ask) {
  const page = await ask("clusters");
  const none = h("section.card", nothing("No clusters yet. A job with ", h("code", "-c MACHINES"), " starts one."));
  return { title: "Clusters", body: [h("h1", "Clusters"), page.Total > 0 ? page.Rows.map(clusterCard) : none, pager(page)] };
}

export function clusterCard(cluster) {
  const nodes = cluster.Nodes ?? [], live = cluster.State !== "ended";
  const facts = joined(
    cluster.Scheduler, cluster.Requested > 0 && `${plural(cluster.Requested, "machine")} requested`,
    live && cluster.Master && `master ${cluster.Master}`, moment(cluster.Started));
  return card([h("span.code", cluster.ID), badge(cluster.State)], facts,
    cluster.Reason && h("p.small", `Stopped: ${cluster.Reason}`),
    cluster.Jobs?.length > 0 && h("p.links", "Running ", cluster.Jobs.map((id) => h("a.code", { href: jobAddress(id) }, id))),
    cluster.State === "queued" && nothing("No node has started yet."),
    h("div.nodes", nodes.map((node) => h("div.node",
      h("div.heading", h("b.clip", { title: node.Host }, node.Host), (live || node.State === "lost") && badge(node.State)),
      live && meter({ map: node.Busy / Math.max(node.Slots, 1) }),
      h("div.small", joined(live ? `${node.Busy} of ${plural(node.Slots, "slot")} busy` : plural(node.Slots, "slot"), node.Reason))))));
}
