// What is wrong with the cluster, the worst first. Each problem is one sentence that also says what to do.

import { Refusal, gather, get } from "./api.js";
import { command, counted, el, link, named, sentence } from "./dom.js";

// survey reads all that the problems are made from. A node that has not caught up has only its status and quorum.
export async function survey() {
  const ifCaughtUp = (read) => read.catch((error) => (error instanceof Refusal ? null : Promise.reject(error)));
  const [status, quorum, brokers, deletions, moves] = await Promise.all([
    get("status", {}, 3000), get("quorum"),
    ...[gather("brokers", {}, null, Infinity), get("deletions", { limit: 1 }), get("reassignments", { limit: 1 })].map(ifCaughtUp),
  ]);
  return { status, quorum, brokers, deletions, moves };
}

const ids = (list) => list.map((item) => item.id);
const are = (n, noun) => `${counted(n, noun)} ${n === 1 ? "is" : "are"}`;
const theseAre = (noun, list) => `${named(noun, list)} ${list.length === 1 ? "is" : "are"}`;
const them = (list) => (list.length === 1 ? "it" : "them");
const [bad, warn, info, good] = ["bad", "warn", "info", "good"].map((tone) =>
  (text, place, fix) => ({ tone, text: sentence(text), place, fix }));
const topicsWith = (condition) => ({ view: "topics", with: condition });

export function problemsOf(surveyed) {
  const known = surveyed.status.cluster && surveyed.brokers && surveyed.deletions && surveyed.moves;
  const all = [...ofQuorum(surveyed), ...(known ? [...ofBrokers(surveyed), ...ofTopics(surveyed)] : [])];
  const byTone = (...tones) => tones.flatMap((tone) => all.filter((p) => p.tone === tone));
  const urgent = byTone("bad", "warn");
  if (urgent.length > 0) return [...urgent, ...byTone("info")];
  if (!known) return [warn("this node has not shown the cluster yet: wait, or open another node's page")];
  return [good("nothing is wrong: writes commit, and every partition has all its replicas in sync"), ...byTone("info")];
}

function* ofQuorum({ status, quorum }) {
  const voters = quorum.nodes.filter((n) => n.voter), gone = ids(voters.filter((n) => !n.connected));
  const behind = ids(voters.filter((n) => n.progress?.in_sync === false));
  if (status.leader < 0 && gone.length * 2 >= voters.length && gone.length > 0) {
    yield bad(`no write can commit, as this node cannot reach ${named("controller", gone)}: start ${them(gone)}, or mend the network`);
  } else if (!status.ready) {
    yield bad(`this node is not ready, so read its log if this lasts: ${status.reason}`);
  } else if (quorum.leader_error) {
    yield warn(`the leader, controller ${quorum.leader}, does not answer this node: read its log if this lasts`);
  } else if (behind.length > 0) {
    yield warn(`${theseAre("controller", behind)} down or behind: bring ${them(behind)} back before you stop another`);
  }
  for (const warning of status.warnings) yield warn(warning);
  if (status.format?.can_finalize) {
    yield info(`the quorum stores format ${status.format.current}: raise it for the new features, once you are sure not to go back`,
      {}, "controllerd quorum finalize");
  }
}

function* ofBrokers({ status: { cluster: c }, brokers }) {
  const where = (holds) => ids(brokers.items.filter(holds)), place = { view: "brokers" };
  const retired = (b) => b.drained && b.replicas === 0;
  const fenced = where((b) => b.state === "fenced" && !retired(b));
  const blind = where((b) => b.blind), failed = where((b) => b.failed_directories.length > 0);
  const remedy = fenced.length > 0 ? `start ${named("broker", fenced)}`
    : failed.length > 0 ? `repair the failed log directory of ${named("broker", failed)}`
    : "read the logs of the brokers that are out of sync";

  for (const b of brokers.refused) {
    yield bad(`broker ${b.broker} is refused, as it has another history: keep its disks, and point it at its own controllers`, place);
  }
  if (brokers.items.length === 0) yield warn("no broker has registered: start one that names these controllers", place);
  else if (c.active_brokers === 0) yield bad(`every broker is fenced: start ${named("broker", where(() => true))}`, place);
  if (c.offline_partitions > 0) yield bad(`${are(c.offline_partitions, "partition")} offline: ${remedy}`, topicsWith("offline"));
  if (c.under_min_isr_partitions > c.offline_partitions) {
    yield bad(`${are(c.under_min_isr_partitions, "partition")} under the minimum ISR, so writes with acks=all fail: ${remedy}`,
      topicsWith("under_min_isr"));
  }
  if (blind.length > 0) yield bad(`${theseAre("broker", blind)} not fetching metadata: restart ${them(blind)}`, place);
  if (fenced.length > 0 && c.active_brokers > 0) {
    yield warn(`${theseAre("broker", fenced)} fenced: start ${them(fenced)}, or drain one that is gone for good`,
      place, `controllerd brokers drain ${fenced.join(" ")} --dry-run`);
  }
  if (failed.length > 0) yield warn(`a log directory has failed on ${named("broker", failed)}: repair it, and restart the broker`, place);
  if (c.under_replicated_partitions > 0) {
    yield warn(`${are(c.under_replicated_partitions, "partition")} under-replicated: ${remedy}`, topicsWith("under_replicated"));
  }
  for (const id of where(retired)) {
    yield info(`broker ${id} is drained and empty: stop it, and then unregister it`, place,
      `kafka-cluster.sh unregister --bootstrap-server "$BOOTSTRAP" --id ${id}`);
  }
}

function* ofTopics({ status: { cluster: c }, deletions, moves: { plan } }) {
  const blocked = deletions.gauges.ineligible_topics - deletions.in_grace, due = c.topic_stages.due;
  const holding = [...new Set(deletions.blockers.filter((b) => b.reason !== "acknowledgement").map((b) => b.broker))];
  if (blocked > 0) {
    const by = holding.length > 0 ? ` by ${named("broker", holding)}` : "";
    yield warn(`${are(blocked, "deletion")} blocked${by}: see each remedy`, { view: "deletions", state: "blocked" });
  }
  if (plan?.state === "running" && plan.waits.length > 0) {
    yield warn(`the ${plan.name} is held up: see what it waits for`, { view: "reassignments" });
  }
  if (c.left_behind > 0) yield warn("brokers may have kept files of deleted topics: remove them", { view: "left-behind" });
  if (deletions.in_grace > 0) {
    yield info(`${counted(deletions.in_grace, "deleted topic")} can still be undeleted`, { view: "deletions", state: "grace" });
  }
  if (due > 0) yield info(`${are(due, "idle topic")} due for deletion: protect any that you need`, { view: "idle", state: "due" });
}

export const told = ({ text, place }) => [text, place?.view && [" ", link(place, "Show")]];
export const listed = (problems) =>
  el("ul", { class: "problems" }, problems.map((p) => el("li", { class: p.tone }, told(p), p.fix && command(p.fix))));
