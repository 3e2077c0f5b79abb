// How long each topic has been unused, and what will become of it.

import { fill, get } from "./api.js";
import { aboutTopic } from "./deletions.js";
import { bytes, card, counted, duration, el, note, notice, pill, sentence, topicLink } from "./dom.js";
import { choices, cursorOf, list } from "./list.js";

// The states and their tones, the most urgent first.
const tones = {
  due: "bad", retained: "warn", inactive: "warn", closing: "info", reopening: "info",
  idle: "", unknown: "", closed: "info", active: "good", exempt: "",
};
const actions = { close: "closed", delete: "deleted", none: "left as they are" };

// reader pages through one state after another. Its cursor is STATE:NAME.
const reader = ({ search, state: only }) => async (cursor, limit) => {
  const states = only ? [only] : Object.keys(tones), [state, from] = cursor?.split(":") ?? states.slice(0, 1);
  const report = await get("topics/inactive", { state, from, limit, search });
  const following = states.slice(states.indexOf(state) + 1).find((s) => report.counts[s] > 0);
  return { ...report, items: report.topics, next_cursor: report.next ? `${state}:${report.next}` : following };
};

export async function idle(place) {
  const view = await fill(reader(place), cursorOf(place));
  const total = Object.values(view.counts).reduce((a, b) => a + b), free = view.freeable;
  const present = Object.keys(tones).filter((state) => view.counts[state] > 0 || state === place.state);
  return card("Idle and closed topics",
    el("div", {}, [view.problem, view.warning].map((text) => text && notice("warn", sentence(text))),
      note(`Inactive topics are ${actions[view.action]}`, view.dry_run && ", but only as a dry run", ". ",
        free.topics > 0 && `Deleting the ${counted(free.topics, "inactive topic")} would free ${free.unmeasured_topics ? "at least " : ""}`,
        free.topics > 0 && `${bytes(free.bytes)}.`)),
    choices(place, "state", [["all", null, total], ...present.map((state) => [state, state, view.counts[state]])]),
    list(place, view, { total, none: "There are no topics.", filters: ["state"] }, {
      "Topic": (t) => topicLink(t.name),
      "State": (t) => pill(t.delete_in_ms == null ? t.state : `deleted in ${duration(t.delete_in_ms)}`, tones[t.state]),
      "Why": (t) => [[t.reason, t.mishap].filter(Boolean).map(sentence).join(" "), t.state === "due" && aboutTopic("protect", t.name)],
      "Creator": (t) => t.creator || "–",
      "#Age": (t) => duration(t.age_ms),
      "#Size": (t) => bytes(t.size_bytes),
      "#Idle for": (t) => duration(t.idle_ms),
      "#Limit": (t) => duration(t.max_inactive_ms),
    }));
}
