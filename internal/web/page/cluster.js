// The panels of the cluster's machines: figures, quorum, brokers and ISR batching.

import { get } from "./api.js";
import { count, counted, duration, figure, figures, meter, name, note, notice, pill, soft, table, words } from "./dom.js";

const leaderError = (view) => view.leader_error && notice("warn", `What only the leader knows is missing: ${view.leader_error}.`);

export function overview(c) {
  const d = c.deletions, offline = c.replicas.OfflineReplica;
  return [
    figure("Brokers", count(c.active_brokers), `${count(c.fenced_brokers)} fenced`),
    figure("Topics", count(c.topics), counted(c.partitions, "partition")),
    figure("Offline partitions", count(c.offline_partitions), `${count(c.imbalanced_partitions)} off their preferred leader`, c.offline_partitions ? "bad" : ""),
    figure("Under-replicated", count(c.under_replicated_partitions), `${count(c.under_min_isr_partitions)} under their minimum ISR`,
      c.under_min_isr_partitions ? "bad" : c.under_replicated_partitions ? "warn" : ""),
    figure("Offline replicas", count(offline), `${count(c.replicas.OnlineReplica)} online, ${count(c.replicas.NewReplica)} new`, offline ? "warn" : ""),
    figure("Being deleted", count(d.topics + d.ineligible_topics), `${count(d.ineligible_topics)} blocked`, d.ineligible_topics ? "warn" : ""),
    figure("Reassignments", count(c.reassignments), "partitions moving"),
  ];
}

export async function quorum() {
  const view = await get("quorum");
  const role = (n) => (n.id === view.leader ? pill("leader", "info") : pill(n.voter ? "voter" : "observer"));
  const health = ({ progress }) => progress && (progress.in_sync ? pill("in sync", "good") : pill("behind", "bad"));
  const voters = view.nodes.filter((n) => n.voter), inSync = voters.filter((n) => n.progress?.in_sync).length;
  const spare = inSync - (Math.floor(voters.length / 2) + 1);
  return [
    leaderError(view),
    table(view.nodes, {
      "Node": (n) => n.id,
      "Role": (n) => [role(n), health(n)],
      "Address": (n) => name(n.address),
      "Release": (n) => name(n.release || "–"),
      "#Lag": (n) => (n.progress ? count(n.progress.lag) : "–"),
      "#Last contact": (n) => duration(n.progress?.last_contact_age_ms),
    }),
    !view.leader_error && note(`${inSync} of ${counted(voters.length, "voter")} in sync, so ${spare > 0 ? spare : "none"} can be lost. The term is ${view.term}, and lag is in Raft entries.`),
  ];
}

export async function brokers() {
  const view = await get("brokers", { limit: 1000 });
  const most = Math.max(...view.items.map((b) => b.replicas));
  const tones = { active: "good", shutting_down: "warn", fenced: "bad" };
  return [
    leaderError(view),
    view.refused.map((s) => notice("bad", `Broker ${s.broker} at ${s.address} is refused, as it comes from another history: ${s.reason}`)),
    view.items.length === 0 ? note("No broker has registered.") : table(view.items, {
      "Broker": (b) => b.id,
      "State": (b) => [pill(words(b.state), tones[b.state]), b.failed_directories.length > 0 && pill("failed directory", "bad")],
      "Rack": (b) => name(b.rack ?? "–"),
      "#Leaders": (b) => count(b.leaders),
      "#Replicas": (b) => count(b.replicas),
      "": (b) => meter(b.replicas, most),
      "#Lag": (b) => (b.fetch ? count(b.fetch.lag) : "–"),
      "#Session left": (b) => duration(b.session?.expires_in_ms || null),
    }),
    view.next_cursor && note("Only the first 1,000 are shown."),
  ];
}

export async function isr() {
  const view = await get("isr"), b = view.batching;
  if (!b) return leaderError(view);
  const early = Object.entries(b.early_releases).filter(([, times]) => times > 0);
  return [
    figures(
      figure("ISR changes", count(b.changes), "committed at once"),
      figure("Propagations", count(b.propagations), b.propagations > 0 ? `${count(Math.round((b.changes - b.held) / b.propagations))} changes in each` : "to brokers"),
      figure("Held now", count(b.held), b.release_in_ms == null ? "brokers see all" : `out in ${duration(b.release_in_ms)}`, b.held ? "info" : "")),
    early.length > 0 && [soft("Released early: "), early.map(([cause, times]) => pill(`${words(cause)} × ${count(times)}`))],
    note(b.interval_ms > 0 ? `Changes are held for up to ${duration(b.interval_ms)}.` : "Holding is off.", ` Counted by node ${b.node} since it started.`),
  ];
}
