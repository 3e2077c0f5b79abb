// What has happened, why, and who asked.

import { gather, slice } from "./api.js";
import { card, count, el, link, note, pill, soft, time, words } from "./dom.js";
import { cursorOf, list, narrowed } from "./list.js";

const tones = { offline: "bad", unclean_election: "bad", fenced: "warn", removed: "warn", deletion_queued: "warn" };
const filterOf = ({ search, topic, partition, broker }) => ({ search, topic, partition, broker });
const asker = (e) => (e.client ? `${e.by} at ${e.client}` : e.by || "the controller");
const unlisted = (e) => e.unlisted > 0 && note(`${count(e.unlisted)} more in the cluster were only counted.`);

function subject({ topic, partition, broker }) {
  const names = [topic && (partition == null ? topic : `${topic}-${partition}`), broker != null && `broker ${broker}`];
  return link(topic ? { view: "history", topic, partition } : { view: "history", broker }, names.filter(Boolean).join(" on "));
}
const told = (event) => [(event.topic || event.broker != null) && [subject(event), " "], event.text];

export async function episodes(place) {
  const view = await gather("history", { ...filterOf(place), examples: 3 }, cursorOf(place));
  const all = (e) =>
    link({ ...filterOf(place), view: "episode", at: e.at, until: e.until, first: e.events[0].number }, `All ${count(e.matched)}`);
  return card("History", narrowed(place, { topic: "topic", partition: "partition", broker: "broker" }),
    list(place, view, { none: "Nothing has happened yet.", filters: ["topic", "broker"] }, {
      "Time": (e) => el("time", {}, time(e.at)),
      "Event": (e) => pill(words(e.kind), tones[e.kind]),
      "Change": (e) => [e.events.map((event) => el("div", {}, told(event))), e.matched > e.events.length && all(e), unlisted(e)],
      "Cause": (e) => [e.cause, el("div", {}, soft(asker(e)))],
    }),
    note(`The newest is first. The history began at ${time(view.began)}. `,
      Object.entries(view.dropped_until).map(([kind, until]) =>
        `Events “${words(kind)}” up to ${time(until)} were dropped to make room. `)));
}

// episode shows every event of one burst.
export async function episode(place) {
  const view = await gather("history", { ...filterOf(place), since: place.at, until: place.until, examples: 10000 }, null, Infinity);
  const e = view.items.find((e) => e.events.some((event) => `${event.number}` === place.first));
  if (!e) return card("History", note("These events are no longer kept."));
  return card([`${time(e.at)} `, pill(words(e.kind), tones[e.kind])], note(`Cause: ${e.cause}. By ${asker(e)}.`),
    list(place, slice(e.events, cursorOf(place)), { total: e.events.length },
      { "Time": (event) => el("time", {}, time(event.at)), "Change": told }),
    unlisted(e));
}
