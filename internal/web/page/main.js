// Keeps the headline and the view fresh. Each has a loop of its own, so that a
// long search does not hold up the news of a failure.

import { Refusal, query } from "./api.js";
import { brokers, overview, pageOf } from "./cluster.js";
import { completed, deletions, leftBehind } from "./deletions.js";
import { card, command, duration, el, link, note, notice, pill, show, time } from "./dom.js";
import { episode, episodes } from "./history.js";
import { idle } from "./idle.js";
import { problemsOf, survey, told } from "./problems.js";
import { reassignments, topic, topics } from "./topics.js";

const byTopic = "Filter by topic name";
const views = {
  "overview": { tab: "Overview", read: overview, every: 1000 },
  "brokers": { tab: "Brokers", read: brokers, every: 1000, search: "Filter by id, rack or host" },
  "topics": { tab: "Topics", read: topics, every: 3000, search: byTopic },
  "topic": { tab: "Topics", read: topic, every: 3000 },
  "deletions": { tab: "Deletions", read: deletions, every: 2000, search: byTopic },
  "completed": { tab: "Deletions", read: completed, every: 2000, search: byTopic },
  "left-behind": { tab: "Deletions", read: leftBehind, every: 2000, search: byTopic },
  "reassignments": { tab: "Reassignments", read: reassignments, every: 2000, search: byTopic },
  "idle": { tab: "Idle topics", read: idle, every: 5000, search: byTopic },
  "history": { tab: "History", read: episodes, every: 3000, search: byTopic },
  "episode": { tab: "History", read: episode, every: 30000 },
};
const main = document.getElementById("view"), search = document.getElementById("search");

function place() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const implied = asked.topic ? "topic" : "search" in asked ? "topics" : "overview";
  return { ...asked, view: Object.hasOwn(views, asked.view) ? asked.view : implied };
}

// The time that the figures are of, by each reason for which they may be stale.
const stale = { notReady: null, silent: null, view: null };

function showAge() {
  const since = Math.min(...Object.values(stale).filter(Boolean)), is = since < Infinity;
  document.body.classList.toggle("stale", is);
  show("age", is && el("p", {}, `Out of date: the figures are from ${time(since)}, ${duration(Math.max(1000, Date.now() - since))} ago.`));
}

let heard; // the last survey that was answered, and when

async function refreshHeadline() {
  const surveyed = await survey().catch(() => null);
  if (surveyed) heard = { ...surveyed, at: Date.now() };
  const status = heard?.status, role = surveyed ? status.role : "unreachable";
  const others = heard?.quorum.nodes.filter((n) => n.id !== status.node_id) ?? [];
  const elsewhere = others.map((n, i) => [i > 0 && " or ", pageOf(n, `node ${n.id}`), ` (${n.http_address || n.address})`]);
  const silence = ["This node does not answer: restart it", others.length > 0 && [", and meanwhile ask ", elsewhere], "."];
  const [worst, ...rest] = surveyed ? problemsOf(surveyed) : [{ tone: "bad", text: silence }];
  show("headline", notice(worst.tone, told(worst), rest.length > 0 && [" ", link({ view: "overview" }, `${rest.length} more`)]));
  document.title = `${["bad", "warn"].includes(worst.tone) ? "⚠ " : ""}controllerd ${status?.node_id ?? ""} · ${role}`;

  const fact = (label, value) => el("span", {}, `${label} `, el("b", {}, value ?? "–"));
  show("identity", fact("Cluster", status?.cluster_id), fact("Metadata", status?.cluster?.metadata_version),
    fact("Format", status?.format?.current), fact("Release", status?.release), fact("Node", status?.node_id),
    pill(role, surveyed && status.ready ? "good" : "bad"));
  if (surveyed) show("variables", variables(surveyed));
  stale.silent = !surveyed && heard?.at;
  stale.notReady = status?.ready === false && status.cluster && Date.parse(status.cluster.as_of);
  showAge();
  setTimeout(refreshHeadline, 1000); // out of sight too, for the title's sake
}

function variables({ quorum, brokers }) {
  const quoted = (addresses) => `'${addresses.join(",").replaceAll("'", "'\\''")}'`;
  const endpoints = brokers?.items.filter((b) => b.state === "active").slice(0, 3).flatMap((b) => b.endpoints.slice(0, 1)) ?? [];
  const controllers = quoted(quorum.nodes.map((n) => n.address)), bootstrap = quoted(endpoints.map((e) => e.split("://")[1]));
  return [
    "The commands on this page expect these variables:",
    command(`export CONTROLLERD_BOOTSTRAP_CONTROLLER=${controllers} BOOTSTRAP=${bootstrap}`),
  ];
}

let timer, latest = 0, drawn; // drawn is the address whose view is on show, and when it was read

async function refreshView() {
  clearTimeout(timer);
  const turn = ++latest, hash = location.hash, here = place(), view = views[here.view];
  const excuse = (text) => card(view.tab, note(text, " ", link({ view: firstOf(view.tab) }, `Back to ${view.tab}`)));
  const content = await view.read(here).catch((error) => (error instanceof Refusal ? excuse(error.message) : console.warn(error)));
  if (turn !== latest) return;
  if (content) drawn = { hash, at: Date.now() };
  else if (drawn?.hash !== hash) drawn = null;
  if (content || !drawn) show("view", content ?? excuse("This cannot be shown until the node answers."));
  stale.view = !content && drawn?.at;
  showAge();
  if (!document.hidden) timer = setTimeout(refreshView, view.every);
}

const firstOf = (tab) => Object.keys(views).find((name) => views[name].tab === tab);

function arrive() {
  const here = place(), view = views[here.view], tabs = new Set(Object.values(views).map(({ tab }) => tab));
  show("tabs", [...tabs].map((tab) => link({ view: firstOf(tab) }, tab, { "aria-current": tab === view.tab })));
  Object.assign(search, { hidden: !view.search, placeholder: view.search, ariaLabel: view.search, value: here.search ?? "" });
  return refreshView();
}

let typing;
search.addEventListener("input", () => {
  history.replaceState(null, "", `#${query({ ...place(), search: search.value.trim(), pages: null })}`);
  clearTimeout(typing);
  typing = setTimeout(refreshView, 150);
});
addEventListener("hashchange", async () => {
  // A tab, a filter or a step keeps the focus. Any other link is gone with its view, so the new one takes it.
  const control = document.activeElement.closest("nav a"), label = control?.parentNode.ariaLabel;
  await arrive();
  if (!control?.isConnected || control.parentNode.ariaLabel !== label) main.focus({ preventScroll: true });
  const top = (label === "Pages" && control.closest("section")) || document.body;
  if (top.getBoundingClientRect().top < 0) top.scrollIntoView();
});
document.addEventListener("visibilitychange", refreshView);
refreshHeadline();
arrive();
