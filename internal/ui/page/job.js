import { attemptsTab, logsTab } from "./attempts.js";
import { h } from "./dom.js";
import { bytes, count, duration, moment, plural } from "./format.js";
import { clusterCard } from "./lists.js";
import { badge, card, choice, joined, nothing, pairs, progress } from "./parts.js";
import { jobAddress, logAddress, route } from "./route.js";
import { timelineCard } from "./timeline.js";

const tabs = new Map([
  ["overview", overviewTab], ["attempts", attemptsTab], ["logs", logsTab], ["counters", countersTab], ["settings", settingsTab],
]);

export async function jobView(ask) {
  const { id, tab } = route();
  const job = await ask(`jobs/${id}`);
  const content = await (tabs.get(tab) ?? overviewTab)(job, (part) => ask(`jobs/${id}/${part}`));
  const name = job.Name || job.ID;
  return {
    title: `${job.State}: ${name}`,
    final: ["succeeded", "failed", "killed"].includes(job.State),
    body: [
      h("h1", h("span.clip", name), badge(job.State)),
      h("p.small", h("span.code", job.ID), ` · submitted ${moment(job.Submitted)} · output `, h("span.code", job.Output)),
      h("nav.tabs", [...tabs.keys()].map((key) => choice(key, jobAddress(job.ID, key), key === tab))),
      h("div", content),
    ],
  };
}

async function overviewTab(job, ask) {
  const [timeline, partitions] = await Promise.all([ask("timeline"), ask("partitions")]);
  return [
    h("div", notices(job)),
    h("section.card.summary", h("div.phases", job.Phases.map(phaseRow)), h("dl", figures(job))),
    timelineCard(timeline),
    partitions.Columns.length > 1 && partitionsCard(partitions),
    job.Cluster?.Scheduler && job.Cluster.State !== "ended" ? clusterCard(job.Cluster) : null,
  ];
}

function notices(job) {
  const failures = job.Failures ?? [], more = job.FailedTasks - failures.length;
  return [
    (job.Error !== "" || failures.length > 0) && h("section.card.failure",
      h("h2", job.Error || `Published without ${plural(job.FailedTasks, "failed task")}`),
      failures.map(failure),
      more > 0 && h("p", h("a", { href: `${jobAddress(job.ID, "attempts")}?show=failed` }, `${plural(more, "more task")} failed`)),
      job.Resumable && h("p.small", "Finished tasks are kept: run the same command with ", h("code", "--resume"), ".")),
    job.State === "silent" && h("section.card.warning", "This job has not ended, but its master is not heard from. ",
      h("code", `hrun status ${job.ID}`), " says more."),
    job.Warnings?.map((warning) => h("section.card.warning", warning)),
  ];

  function failure(task) {
    const chunks = task.Input ?? [], first = chunks[0];
    return h("div.task",
      h("p", h("a", { href: logAddress(task.Task) }, task.Task), " · ", joined(task.Cause, task.Host, plural(task.Attempts, "attempt"))),
      !job.Error.includes(task.Message) && h("p", task.Message),
      first && h("p.small", `Input: ${first.Path}, ${bytes(first.Length)} from byte ${count(first.Start)}`,
        chunks.length > 1 && `, and ${plural(chunks.length - 1, "more file")}`),
      task.Stderr !== "" && h("pre", h("samp", task.Stderr)),
      h("p.small", "To run it again in your terminal: ", h("code", `hrun rerun ${job.ID} ${task.Task}`)));
  }
}

function phaseRow(p, index) {
  const detail = joined(`${count(p.Done)} of ${count(p.Total)}`, p.Running && `${count(p.Running)} running`, p.Failed && `${count(p.Failed)} failed`);
  return p.Total > 0 && h("div", h("div.heading", h("b", ["Map", "Reduce"][index]), h("span.small", detail)), progress(p, ["map", "reduce"][index]));
}

function figures(job) {
  return [
    ["Time", duration(job.Elapsed)], ["Read", bytes(job.BytesRead)], job.Phases[1].Total > 0 && ["Shuffled", bytes(job.BytesMoved)],
    ["Written", bytes(job.BytesWritten)], job.PeakMemory > 0 && ["Peak memory", bytes(job.PeakMemory)], ["Retries", count(job.Retries)],
  ].filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value)));
}

function partitionsCard({ Columns, PerColumn, Finished, Total, Median }) {
  if (Finished === 0) return card("Partitions", null, nothing("A partition's size appears when its reducer has finished."));
  const largest = Columns.filter(Boolean).reduce((a, b) => (b.Records > a.Records ? b : a));
  const height = (size) => `height: ${(100 * size) / Math.max(largest.Records, 1)}%`;
  const column = (p) => {
    const text = p && `${p.Task}\n${plural(p.Records, "record")}, ${bytes(p.Bytes)} shuffled`;
    return p ? h("a", { href: logAddress(p.Task), title: text, "aria-label": text }, h("div", { style: height(p.Records) })) : h("a");
  };
  return card("Partitions",
    joined(`${plural(Total, "record")} in ${plural(Finished, "partition")}`, `median ${count(Median)}`, `largest ${count(largest.Records)} (${largest.Task})`),
    h("div.columns", Columns.map(column)),
    PerColumn > 1 && h("p.small", `Each column is the largest of ${count(PerColumn)} partitions.`));
}

function countersTab(job) {
  const groups = job.Counters.map(({ Title, Rows }) => card(Title, null, pairs(Rows.map(([name, n]) => [name, count(BigInt(n))]), "number")));
  return [job.State === "running" && h("p.small", "A task's counts are added when it has finished."), h("div.halves", groups)];
}

function settingsTab(job) {
  return job.Settings.map(({ Title, Rows }) => card(Title, null, pairs(Rows, "code")));
}
