// Deletions: those that are pending and what holds them up, those that are complete, and what they left.

import { gather } from "./api.js";
import { backlogChart } from "./chart.js";
import {
  card, command, count, counted, duration, el, figure, figures, halves, link, note, notice, pill, sentence, table, time, topicLink, words,
} from "./dom.js";
import { choices, cursorOf, list, narrowed } from "./list.js";

const blocks = (wait) => wait.reason !== "acknowledgement";
const tone = (wait) => (blocks(wait) ? "warn" : "info");
const historyLink = (topic) => link({ view: "history", topic }, topic);
export const aboutTopic = (verb, topic) => command(`controllerd topics ${verb} ${topic[0] === "-" ? "-- " : ""}${topic}`);

export function backlog(view, cluster, trend) {
  const g = view.gauges, blocked = g.ineligible_topics - view.in_grace;
  const to = (state, n) => link({ view: "deletions", state }, count(n));
  trend.samples.push({ at: trend.now, ...g });
  const width = document.querySelector(".chart")?.clientWidth || 300;
  return [
    figures(
      figure("In grace", to("grace", view.in_grace), "can be undeleted"),
      figure("Blocked", to("blocked", blocked), view.oldest_age_ms > 0 ? `the oldest is ${duration(view.oldest_age_ms)}` : "none waits",
        blocked ? "warn" : ""),
      figure("In progress", to("in_progress", g.topics), counted(g.replicas, "replica")),
      figure("Completed", link({ view: "completed" }, count(view.completed)),
        link({ view: "left-behind" }, `${count(cluster.left_behind)} left behind`))),
    backlogChart(trend, width),
    el("span", { class: "key info" }, "replicas in progress"), el("span", { class: "key blocked" }, "replicas blocked or in grace"),
  ];
}

const kinds = (place) => choices({ view: place.view, search: place.search }, "view",
  [["pending", "deletions"], ["completed", "completed"], ["left behind", "left-behind"]]);

export async function deletions(place) {
  const { search, state, broker } = place;
  const view = await gather("deletions", { search, state, broker, order: "urgency" }, cursorOf(place));
  const g = view.gauges, total = g.topics + g.ineligible_topics;
  return [
    kinds(place),
    el("div", {}, view.blockers.length > 0 &&
      halves(card("What they wait for", blockers(view)), card("Remedies for this page", remedies(view.items)))),
    card("Pending deletions",
      choices(place, "state", [
        ["all", null, total], ["in grace", "grace", view.in_grace],
        ["blocked", "blocked", g.ineligible_topics - view.in_grace], ["in progress", "in_progress", g.topics],
      ]),
      narrowed(place, { broker: "waiting for broker" }),
      list(place, view, { total, none: "Nothing is waiting to be deleted.", filters: ["state", "broker"] }, {
        "Topic": (t) => (t.queued ? topicLink(t.topic) : historyLink(t.topic)),
        "State": (t) => [
          t.queued && queued(t), t.waits.map((w) => pill(`${w.broker}: ${words(w.reason)}`, tone(w))),
          t.queued && aboutTopic("undelete", t.topic),
        ],
        "Deleted by": (t) => t.requested_by,
        "#Replicas": (t) => count(t.replicas),
        "#Age": (t) => duration(t.age_ms),
      })),
  ];
}

export function queued({ grace }) {
  if (!grace) return pill("deleted, but still writable", "warn");
  if (grace.phase === "offline") return pill(`deleted, and can be undeleted for ${duration(grace.left_ms)}`, "info");
  return pill(grace.phase === "open_transactions" ? "deleted, and waits for its transactions" : "deleting its remote segments", "warn");
}

const blockers = (view) => [
  table(view.blockers.toSorted((a, b) => blocks(b) - blocks(a) || b.replicas - a.replicas), {
    "Broker": (b) => b.broker,
    "Why": (b) => pill(words(b.reason), tone(b)),
    "#Topics": (b) => link({ view: "deletions", broker: b.broker }, count(b.topics)),
    "#Replicas": (b) => count(b.replicas),
  }),
  view.blockers_partial && note("Only the first of the topics that wait for a reassignment are counted here."),
];

// remedies has each command once, however many topics it clears.
function remedies(topics) {
  const byCommand = Map.groupBy(topics.flatMap((t) => t.waits.filter(blocks)), (wait) => wait.command ?? wait.detail);
  if (byCommand.size === 0) return note("No deletion on this page needs you.");
  return [...byCommand.values()].map(([wait]) => [el("p", {}, sentence(wait.detail)), wait.command && command(wait.command)]);
}

export async function completed(place) {
  const view = await gather("deletions/history", { search: place.search }, cursorOf(place));
  return [kinds(place), card("Completed deletions", list(place, view, { none: "No deletion has completed." }, {
    "Topic": (t) => [historyLink(t.topic), " ",
      t.left_behind && link({ view: "left-behind", search: t.topic }, pill("files left behind", "warn"))],
    "Deleted by": (t) => t.requested_by,
    "#Took": (t) => duration(Math.max(0, new Date(t.completed_at) - new Date(t.requested_at))),
    "#Completed": (t) => time(t.completed_at),
  }), note("The last 1,000 are kept, and the newest is first."))];
}

const leftRemedy = (left) => (left.cause === "stray"
  ? [`On the host of broker ${left.broker}, with all its log directories in LOG_DIRS:`, command("controllerd strays --remove $LOG_DIRS")]
  : [`Wipe the disks that broker ${left.broker} has given up, and then:`, command(`controllerd deletions --forget-broker ${left.broker}`)]);

export async function leftBehind(place) {
  const view = await gather("deletions/left-behind", { search: place.search }, cursorOf(place));
  return [kinds(place), card("Files that brokers may have kept",
    el("div", {}, view.incomplete && notice("warn", sentence(`there may be more: ${view.incomplete}`))),
    list(place, view, { total: view.total, none: "None is on record." }, {
      "Topic": (l) => historyLink(l.topic),
      "#Broker": (l) => l.broker,
      "#Replicas": (l) => count(l.replicas),
      "Cause": (l) => pill(words(l.cause), "warn"),
      "Remedy": leftRemedy,
    }))];
}
