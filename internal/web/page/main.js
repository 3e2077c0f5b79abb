// Keeps each panel fresh. Each has a loop of its own, so that one which waits
// for a frozen leader does not hold the others up.

import { get } from "./api.js";
import { brokers, isr, overview, quorum } from "./cluster.js";
import { deletions } from "./deletions.js";
import { el, note, notice, pill, show } from "./dom.js";
import { inactive, reassignments, topics } from "./topics.js";

// keepFresh shows what `read` returns every so many ms while the page is in
// sight. It returns a function that refreshes at once.
function keepFresh(id, read, every = 1000) {
  let timer, latest = 0;
  async function refresh() {
    clearTimeout(timer);
    const turn = ++latest;
    const content = await read().catch((error) => note(error.message));
    if (turn !== latest) return;
    show(id, content);
    if (!document.hidden) timer = setTimeout(refresh, every);
  }
  document.addEventListener("visibilitychange", refresh);
  refresh();
  return refresh;
}

async function banner() {
  const status = await get("status").catch(() => null);
  document.querySelector("main").classList.toggle("stale", !status);
  if (!status) {
    show("identity", pill("unreachable", "bad"));
    return notice("bad", "This node does not answer. Trying again.");
  }
  const fact = (label, value) => el("span", {}, `${label} `, el("b", {}, value || "–"));
  document.title = `controllerd ${status.node_id} · ${status.role}`;
  show("identity",
    fact("Cluster", status.cluster_id), fact("Metadata", status.cluster?.metadata_version), fact("Node", `${status.node_id}`),
    pill(status.role, status.ready ? "good" : "bad"));
  show("figures", status.cluster && overview(status.cluster));
  return [
    !status.ready && notice("bad", `This node is not ready: ${status.reason}. What it shows may be out of date.`),
    status.warnings.map((warning) => notice("warn", warning)),
  ];
}

keepFresh("banner", banner);
for (const [id, read] of Object.entries({ quorum, brokers, deletions, reassignments, isr })) keepFresh(id, read);
keepFresh("inactive", inactive, 5000);

// The fragment of the address says what the topics panel shows, so that a link
// to a topic can be shared and the back button works.
const search = document.getElementById("search");
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const refreshTopics = keepFresh("topics", () => topics(place()), 3000);
let typing;
search.value = place().search ?? "";
search.addEventListener("input", () => {
  history.replaceState(null, "", `#${new URLSearchParams({ search: search.value.trim() })}`);
  clearTimeout(typing);
  typing = setTimeout(refreshTopics, 150);
});
addEventListener("hashchange", () => {
  search.value = place().search ?? "";
  refreshTopics().then(() => search.closest("section").scrollIntoView({ block: "nearest" }));
});
