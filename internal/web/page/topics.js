// The panels of topics: search, one topic's replicas, reassignments, and idleness.

import { gather, get } from "./api.js";
import { count, counted, duration, el, figure, figures, name, note, notice, pill, soft, table, topicLink, words } from "./dom.js";

const rows = 8;
const states = { OnlineReplica: ["online", "good"], NewReplica: ["new", "info"], OfflineReplica: ["offline", "bad"] };
const link = (text, place) => el("a", { href: `#${new URLSearchParams(place)}` }, text);
const nextPage = (view, place) => view.next_cursor && [" · ", link("Next page", { ...place, cursor: view.next_cursor })];

// topics shows a place: {search, cursor} for a list, with {topic} for one topic.
export const topics = (place) => (place.topic ? partitions(place) : list(place));

async function list({ search = "", cursor }) {
  const view = await gather("topics", { search, cursor, limit: rows });
  if (view.items.length === 0) return note(search ? `No topic's name contains “${search}”.` : "There are no topics.");
  return [
    table(view.items, {
      "Topic": (t) => link(name(t.name), { search, topic: t.name }),
      "#Partitions": (t) => count(t.partitions),
      "Replicas": summary,
    }),
    note(`${counted(view.total, "topic")} in the cluster`, nextPage(view, { search })),
  ];
}

const summary = (t) => [
  Object.entries(states).map(([state, [label, tone]]) => t.replicas[state] && pill(`${count(t.replicas[state])} ${label}`, tone)),
  t.offline_partitions > 0 && pill(`${count(t.offline_partitions)} leaderless`, "bad"),
  t.under_replicated_partitions > 0 && pill(`${count(t.under_replicated_partitions)} under-replicated`, "warn"),
  t.reassignments > 0 && pill(`${count(t.reassignments)} moving`, "info"),
  t.deletion_queued && pill(t.grace ? "deleted, in its grace" : "deletion queued", "warn"),
  t.protection && pill("protected", "info"),
];

async function partitions({ search = "", topic, cursor }) {
  const back = link("Back to the list", { search });
  const view = await get(`topics/${encodeURIComponent(topic)}/partitions`, { cursor, limit: rows }).catch((error) => ({ error }));
  if (view.error) return note(view.error.message, " ", back);
  return [
    el("h3", {}, view.topic.name, " ", summary(view.topic)),
    table(view.items, {
      "Partition": (p) => p.index,
      "Leader": (p) => (p.leader < 0 ? pill("none", "bad") : p.leader),
      "Replicas": (p) => p.replicas.map(replica),
      "#Epoch": (p) => p.leader_epoch,
    }),
    note(back, nextPage(view, { search, topic })),
  ];
}

function replica(r) {
  const [label, tone] = states[r.state], lagging = r.state !== "OfflineReplica" && !r.in_isr;
  const marks = [label, lagging && "out of sync", r.in_elr && "eligible", r.adding && "adding", r.removing && "removing"];
  return pill(`${r.broker} ${marks.filter(Boolean).join(", ")}`, lagging ? "warn" : tone);
}

export async function reassignments() {
  const view = await get("reassignments", { limit: rows });
  if (view.total === 0) return note("No partition is moving.");
  return [
    table(view.items, {
      "Partition": (m) => [topicLink(m.topic), soft(`-${m.partition} `), m.holds_deletion && pill("holds a deletion", "warn")],
      "Move": (m) => `${m.removing.join(", ") || "none"} → ${m.adding.join(", ") || "none"}`,
      "Waiting for": (m) => m.waits.map((w) => pill(`${w.broker}: ${words(w.reason)}`, w.reason === "catching_up" ? "info" : "warn")),
      "#Age": (m) => duration(m.age_ms),
    }),
    view.total > view.items.length && note(`And ${count(view.total - view.items.length)} more.`),
  ];
}

const unused = { idle: "", inactive: "warn", retained: "warn", due: "bad", closing: "info", closed: "info", reopening: "info" };

export async function inactive() {
  const view = await get("topics/inactive", { state: Object.keys(unused).join(","), limit: rows - 2 });
  const always = ["active", "idle", "inactive", "closed"];
  const shown = [...always, ...Object.keys(view.counts).filter((state) => view.counts[state] > 0 && !always.includes(state))];
  const actions = { close: "Inactive topics are closed", delete: "Inactive topics are deleted", none: "Inactive topics are left as they are" };
  return [
    [view.problem, view.warning].map((text) => text && notice("warn", text)),
    figures(shown.map((state) => figure(state[0].toUpperCase() + state.slice(1), count(view.counts[state])))),
    view.topics.length > 0 && table(view.topics, {
      "Topic": (t) => topicLink(t.name),
      "State": (t) => el("span", { title: t.reason }, pill(t.state, unused[t.state])),
      "#Idle for": (t) => duration(t.idle_ms),
      "#Limit": (t) => duration(t.max_inactive_ms),
    }),
    note(actions[view.action], view.dry_run && ", but only as a dry run", "."),
  ];
}
