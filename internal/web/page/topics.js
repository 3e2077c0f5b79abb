// Topics, one topic's replicas, and the partitions that are moving.

import { gather } from "./api.js";
import { aboutTopic, queued } from "./deletions.js";
import {
  bytes, capital, card, command, count, counted, duration, el, figure, figures,
  link, meter, note, pill, soft, table, time, topicLink, words,
} from "./dom.js";
import { choices, cursorOf, list, narrowed } from "./list.js";

const filters = ["with", "broker", "leader"];
const filterOf = (place) => Object.fromEntries(filters.map((filter) => [filter, place[filter]]));
const conditions = [
  ["all", null], ["offline", "offline"], ["under minimum ISR", "under_min_isr"], ["under-replicated", "under_replicated"],
  ["offline replica", "offline_replica"], ["off preferred leader", "imbalanced"],
];
const brokerFilters = (place) => narrowed(place, { broker: "on broker", leader: "led by broker" });

export async function topics(place) {
  const view = await gather("topics", { ...filterOf(place), search: place.search, order: "urgency" }, cursorOf(place));
  return card("Topics", choices(place, "with", [...conditions, ["protected", "protected"]]), brokerFilters(place),
    list(place, view, { total: view.total, none: "There are no topics.", filters }, {
      "Topic": (t) => link({ view: "topic", topic: t.name, ...filterOf(place) }, t.name),
      "#Partitions": (t) => count(t.partitions),
      "State": summary,
    }));
}

function summary(t) {
  const some = (n, label, condition, tone) =>
    n > 0 && link({ view: "topic", topic: t.name, with: condition }, pill(`${count(n)} ${label}`, tone));
  const troubles = [
    some(t.offline_partitions, "offline", "offline", "bad"),
    some(t.under_min_isr_partitions, "under minimum ISR", "under_min_isr", "bad"),
    some(t.under_replicated_partitions, "under-replicated", "under_replicated", "warn"),
    t.deletion_queued && queued(t),
  ];
  return [
    troubles.some(Boolean) ? troubles : pill("in sync", "good"),
    t.reassignments > 0 && link({ view: "reassignments", search: t.name }, pill(`${count(t.reassignments)} moving`, "info")),
    t.protection && pill("protected", "info"),
  ];
}

export async function topic(place) {
  const path = `topics/${encodeURIComponent(place.topic)}/partitions`;
  const view = await gather(path, { ...filterOf(place), order: "urgency" }, cursorOf(place));
  const t = view.topic;
  return card(t.name,
    el("div", {}, summary(t),
      note(`${counted(t.partitions, "partition")}. `, t.protection && `It cannot be deleted, because ${t.protection}. `,
        link({ view: "history", topic: t.name }, "History"), " · ", link({ view: "idle", search: t.name }, "Use and size")),
      t.deletion_queued && aboutTopic("undelete", t.name)),
    choices(place, "with", conditions), brokerFilters(place),
    list(place, view, { total: t.partitions, none: "It has no partitions.", filters }, {
      "Partition": (p) => link({ view: "history", topic: t.name, partition: p.index }, p.index,
        { "aria-label": `History of partition ${p.index}` }),
      "Leader": (p) => (p.leader < 0 ? pill("none", t.grace ? "" : "bad") : p.leader),
      "#Epoch": (p) => p.leader_epoch,
      "Replicas": (p) => p.replicas.map(replica),
    }));
}

function replica(r) {
  const [label, tone] = { OnlineReplica: ["online", "good"], NewReplica: ["new", "info"], OfflineReplica: ["offline", "bad"] }[r.state];
  const lagging = r.state !== "OfflineReplica" && !r.in_isr;
  const marks = [label, lagging && "out of sync", r.in_elr && "eligible", r.adding && "adding", r.removing && "removing"];
  return pill(`${r.broker} ${marks.filter(Boolean).join(", ")}`, lagging ? "warn" : tone);
}

export async function reassignments(place) {
  const view = await gather("reassignments", { search: place.search, order: "urgency" }, cursorOf(place));
  return [
    el("div", {}, view.plan && plan(view.plan)),
    card("Reassignments", list(place, view, { total: view.total, none: "No partition is moving." }, {
      "Partition": (m) => [topicLink(m.topic), soft(`-${m.partition} `), m.holds_deletion && pill("holds a deletion", "warn")],
      "Move": (m) => `${m.removing.join(", ") || "none"} → ${m.adding.join(", ") || "none"}`,
      "Waiting for": (m) => m.waits.map((w) => pill(`${w.broker}: ${words(w.reason)}`, w.reason === "catching_up" ? "info" : "warn")),
      "#Age": (m) => duration(m.age_ms),
    })),
  ];
}

function plan(p) {
  const running = p.state === "running", pace = p.throttle_bytes_per_second;
  return card([capital(p.name), " ", pill(p.state, running ? "info" : "")],
    figures(
      ["done", "moving", "waiting", "skipped"].map((state) => figure(capital(state), count(p[state]), "partitions")),
      p.drains.length > 0 && figure("Replicas left", count(p.replicas_left),
        p.drains.map((broker) => [link({ view: "topics", broker }, `on ${broker}`), " "]))),
    running && meter(p.done + p.skipped, p.done + p.skipped + p.moving + p.waiting),
    note(`${p.by} began it at ${time(p.started_at)}. `,
      running ? `It copies ${counted(p.max_moves, "partition")} at a time, ${pace ? `at ${bytes(pace)}/s a broker` : "with no throttle"}.`
        : `It ended at ${time(p.ended_at)}.`),
    running && p.waits.length > 0 && [
      table(p.waits, {
        "Held up": (w) => topicLink(w.topic), "Why": (w) => pill(words(w.reason), "warn"), "#Broker": (w) => w.broker ?? "–",
      }),
      note(p.waits.length >= 20 && "These are the first 20. ",
        "It goes on once the cause has passed. To stop it, and keep what has moved:"),
      command("controllerd reassignments cancel"),
    ]);
}
