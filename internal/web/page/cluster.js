// The overview, and the cluster's machines: quorum, brokers and ISR batching.

import { gather, get, slice } from "./api.js";
import { backlog } from "./deletions.js";
import {
  card, count, counted, duration, el, figure, figures, halves, link, meter, named, note, notice, pill, soft, table, words,
} from "./dom.js";
import { choices, cursorOf, list } from "./list.js";
import { listed, problemsOf, survey } from "./problems.js";

const leaderError = (view) => view.leader_error && note("The leader cannot be asked, so what only it knows is missing.");

export async function overview(place) {
  const [surveyed, trend, batching] = await Promise.all([survey(), get("deletions/trend"), get("isr")]);
  const { status, brokers, deletions } = surveyed, problems = problemsOf(surveyed);
  const known = Boolean(status.cluster && brokers && deletions);
  return [
    el("div", { class: "tiles" }, known && tiles(status.cluster)),
    el("div", {}, (problems.length > 1 || problems[0].fix) && card("What to do", listed(problems.filter((p) => p.tone !== "good")))),
    halves(card("Quorum", quorum(surveyed)), known && card("Brokers", brokerList(place, brokers, brokers.items))),
    known && halves(card("Topic deletion", backlog(deletions, status.cluster, trend)), card("ISR batching", isr(batching))),
  ];
}

function tiles(c) {
  const d = c.deletions, blocked = d.ineligible_topics - c.topics_in_grace, offline = c.replicas.OfflineReplica;
  const to = (view, filter) => (value, n, text = "") => link({ view, [filter]: value }, `${count(n)} ${text}`);
  const topics = to("topics", "with"), brokers = to("brokers", "state"), deleted = to("deletions", "state");
  const tone = (bad, warn) => (bad ? "bad" : warn ? "warn" : "");
  const short = c.under_replicated_partitions, shorter = c.under_min_isr_partitions;
  return [
    figure("Active brokers", brokers("active", c.active_brokers), brokers("fenced", c.fenced_brokers, "fenced"),
      tone(c.active_brokers === 0, c.fenced_brokers)),
    figure("Topics", topics(null, c.topics), link({ view: "topics" }, counted(c.partitions, "partition"))),
    figure("Offline partitions", topics("offline", c.offline_partitions),
      topics("imbalanced", c.imbalanced_partitions, "off preferred leader"), tone(c.offline_partitions)),
    figure("Under-replicated", topics("under_replicated", short), topics("under_min_isr", shorter, "under minimum ISR"),
      tone(shorter, short)),
    figure("Offline replicas", topics("offline_replica", offline), topics(null, c.replicas.OnlineReplica, "online"), tone(false, offline)),
    figure("Being deleted", deleted(null, d.topics + d.ineligible_topics), deleted("blocked", blocked, "blocked"), tone(false, blocked)),
    figure("Reassignments", link({ view: "reassignments" }, count(c.reassignments)), "partitions moving"),
  ];
}

// pageOf links to a node's own page, unless only its own host can reach that.
export function pageOf(node, text) {
  const local = (host) => /^(127\.|localhost|\[::1\])/.test(host);
  if (!node.http_address || (local(node.http_address) && !(local(node.address) && local(location.host)))) return text;
  return el("a", { href: `${location.protocol}//${node.http_address}/` }, text);
}

function quorum({ status, quorum: view }) {
  const role = (n) => (n.id === view.leader ? pill("leader", "info") : pill(n.voter ? "voter" : "observer"));
  const health = (n) => {
    if (n.progress?.in_sync) return pill("in sync", "good");
    if (!n.connected) return pill("unreachable", "bad");
    return n.progress ? pill("behind", "bad") : pill(n.id === status.node_id ? "this node" : "state unknown");
  };
  const voters = view.nodes.filter((n) => n.voter), inSync = voters.filter((n) => n.progress?.in_sync).length;
  const spare = inSync - (Math.floor(voters.length / 2) + 1), format = view.format;
  return [
    table(view.nodes, {
      "Node": (n) => pageOf(n, n.id),
      "Role": (n) => [role(n), health(n)],
      "Address": (n) => n.address,
      "Release": (n) => n.release || "–",
      "#Lag": (n) => (n.progress ? count(n.progress.lag) : "–"),
      "#Contact": (n) => duration(n.progress?.last_contact_age_ms),
    }),
    leaderError(view) ?? note(`${inSync} of ${counted(voters.length, "voter")} in sync, so ${spare > 0 ? spare : "none"} can be lost. `,
      `The term is ${view.term}, and lag is in Raft entries.`),
    format?.behind.length > 0 && note(`Format ${format.newest} needs an upgrade of ${named("node", format.behind)}.`),
  ];
}

const lagging = (b) => b.state !== "fenced" && (b.blind || b.fetch?.lag >= 1000);
const states = {
  fenced: (b) => b.state === "fenced", lagging, failed_directory: (b) => b.failed_directories.length > 0,
  shutting_down: (b) => b.state === "shutting_down", drained: (b) => b.drained, active: (b) => b.state !== "fenced",
};
const urgency = (b) => Object.values(states).findIndex((holds) => holds(b));

export async function brokers(place) {
  const view = await gather("brokers", {}, null, Infinity), search = (place.search ?? "").toLowerCase();
  const found = (b) => (/^\d+$/.test(search) ? `${b.id}` === search : [b.rack, ...b.endpoints].join(" ").toLowerCase().includes(search));
  const options = Object.entries(states).map(([state, holds]) => [words(state), state, view.items.filter(holds).length]);
  return card("Brokers",
    choices(place, "state", [["all", null, view.items.length], ...options]),
    brokerList(place, view, view.items.filter(found).filter(states[place.state] ?? Boolean), {
      "Endpoints": (b) => b.endpoints.join(" "),
      "#Last fetch": (b) => duration(b.fetch?.last_fetch_age_ms),
      "#Session left": (b) => duration(b.session?.expires_in_ms || null),
    }),
    note("Lag is in metadata records. A broker is lagging if it lacks 1,000, or has not fetched for five seconds."));
}

function brokerList(place, view, chosen, moreColumns = {}) {
  const most = Math.max(...view.items.map((b) => b.replicas)), tones = { active: "good", shutting_down: "warn", fenced: "bad" };
  const page = slice(chosen.toSorted((a, b) => urgency(a) - urgency(b)), cursorOf(place));
  return [
    el("div", {}, leaderError(view), view.refused.map((s) => notice("bad", `Broker ${s.broker} at ${s.address} is refused: ${s.reason}`))),
    list(place, page, { total: view.items.length, none: "No broker has registered.", filters: ["state"] }, {
      "Broker": (b) => link({ view: "history", broker: b.id }, b.id, { "aria-label": `History of broker ${b.id}` }),
      "State": (b) => [
        pill(words(b.state), tones[b.state]), lagging(b) && pill(b.blind ? "not fetching" : "lagging", b.blind ? "bad" : "warn"),
        states.failed_directory(b) && pill("failed directory", "bad"), b.drained && pill(b.replicas > 0 ? "draining" : "drained", "info"),
      ],
      "Rack": (b) => b.rack ?? "–",
      "#Leaders": (b) => link({ view: "topics", leader: b.id }, count(b.leaders)),
      "#Replicas": (b) => [link({ view: "topics", broker: b.id }, count(b.replicas)), meter(b.replicas, most)],
      "#Lag": (b) => (b.fetch ? count(b.fetch.lag) : "–"),
      ...moreColumns,
    }),
  ];
}

function isr(view) {
  const b = view.batching;
  if (!b) return leaderError(view);
  const early = Object.entries(b.early_releases).filter(([, times]) => times > 0);
  return [
    figures(
      figure("ISR changes", link({ view: "history" }, count(b.changes)), "committed at once"),
      figure("Propagations", count(b.propagations),
        b.propagations > 0 ? `${count(Math.round((b.changes - b.held) / b.propagations))} changes in each` : "to brokers"),
      figure("Held now", count(b.held), b.release_in_ms == null ? "brokers see all" : `out in ${duration(b.release_in_ms)}`,
        b.held ? "info" : "")),
    early.length > 0 && [soft("Released early: "), early.map(([cause, times]) => pill(`${words(cause)} × ${count(times)}`))],
    note(b.interval_ms > 0 ? `Changes are held for up to ${duration(b.interval_ms)}.` : "Holding is off.",
      ` Counted by node ${b.node} since it started.`),
  ];
}
