// The deletion backlog: how it has gone, and what holds it up.

import { get } from "./api.js";
import { backlogChart } from "./chart.js";
import { count, counted, duration, el, figure, figures, name, note, pill, table, words } from "./dom.js";

const rows = 4;
const blocks = (wait) => wait.reason !== "acknowledgement";
const reason = (wait) => pill(words(wait.reason), blocks(wait) ? "warn" : "info");

export async function deletions() {
  const [view, trend] = await Promise.all([get("deletions", { limit: rows }), get("deletions/trend")]);
  const g = view.gauges;
  trend.samples.push({ at: trend.now, ...g });
  const panel = document.getElementById("deletions");
  const width = (panel.querySelector(".halves > div") ?? panel).clientWidth;
  return el("div", { class: "halves" },
    el("div", {},
      figures(
        figure("In progress", count(g.topics), counted(g.replicas, "replica")),
        figure("Blocked", count(g.ineligible_topics), counted(g.ineligible_replicas, "replica"), g.ineligible_topics ? "warn" : ""),
        figure("Oldest", view.items.length > 0 ? duration(view.oldest_age_ms) : "–", "since it was asked for"),
        figure("Completed", count(view.completed), `${counted(view.replicas_left_behind, "replica")} left behind`)),
      backlogChart(trend, width),
      el("span", { class: "key info" }, "replicas in progress"), el("span", { class: "key blocked" }, "replicas blocked")),
    el("div", {}, view.items.length > 0 ? pending(view) : await history()));
}

const queued = ({ grace }) => grace?.phase === "offline" ? pill(`can be undeleted for ${duration(grace.left_ms)}`, "info") : pill("still writable", "warn");

function pending(view) {
  const more = view.gauges.topics + view.gauges.ineligible_topics - view.items.length;
  const blockers = view.blockers.toSorted((a, b) => blocks(b) - blocks(a) || b.replicas - a.replicas).slice(0, rows);
  const remedy = view.items.flatMap((topic) => topic.waits.map((wait) => ({ topic, wait }))).find(({ wait }) => wait.command);
  return [
    table(blockers, { "Waiting for": (b) => `broker ${b.broker}`, "Why": reason, "#Topics": (b) => count(b.topics), "#Replicas": (b) => count(b.replicas) }),
    view.blockers.length > rows && note(`And ${counted(view.blockers.length - rows, "smaller wait")}.`),
    view.blockers_partial && note("Only the oldest part of the backlog is counted here."),
    el("p", {}),
    table(view.items, {
      [more > 0 ? `Topic (and ${count(more)} more)` : "Topic"]: (t) => [name(t.topic), " ", t.queued && queued(t)],
      "Deleted by": (t) => name(t.requested_by),
      "#Replicas": (t) => count(t.replicas),
      "#Age": (t) => duration(t.age_ms),
    }),
    remedy && [note(`${remedy.topic.topic}: ${remedy.wait.detail}.`), el("code", { class: "command" }, remedy.wait.command)],
  ];
}

async function history() {
  const { items } = await get("deletions/history", { limit: 2 * rows });
  return [
    el("h3", {}, "Nothing is waiting to be deleted"),
    items.length > 0 && table(items, {
      "Deleted lately": (t) => name(t.topic),
      "By": (t) => name(t.requested_by),
      "#Took": (t) => duration(Math.max(0, new Date(t.completed_at) - new Date(t.requested_at))),
      "#Completed": (t) => new Date(t.completed_at).toLocaleString(),
    }),
  ];
}
