// A list that is shown a page at a time. Its place has `pages`, the cursors that led to this page.

import { rows } from "./api.js";
import { count, el, link, note, soft, table } from "./dom.js";

const trail = (place) => place.pages?.split(",") ?? [];
export const cursorOf = (place) => trail(place).at(-1);

// choices are the links that set one filter. Each is [label, value, how many, if that is known].
export const choices = (place, filter, options) => el("nav", { class: "choices", "aria-label": "Filters" },
  options.map(([label, value, n]) => link({ ...place, [filter]: value, pages: null }, [label, n != null && ` ${count(n)}`],
    { "aria-current": (place[filter] ?? null) === value })));

// narrowed names the filters that a link has set, and offers to lift each.
export const narrowed = (place, labels) => el("nav", { class: "choices", "aria-label": "Other filters" },
  Object.entries(labels).filter(([filter]) => place[filter] != null).map(([filter, label]) =>
    link({ ...place, [filter]: null, pages: null }, `${label} ${place[filter]} ✕`, { "aria-current": true })));

// list shows a page. `total` is the length of the list without its filters, and
// `none` is what to say if that is empty.
export function list(place, page, { total, none, filters = [] }, columns) {
  const before = trail(place), filtered = ["search", ...filters].some((filter) => place[filter]);
  const why = before.length > 0 ? "Nothing is left on this page. Go back to an earlier one."
    : filtered ? "Nothing matches these filters." : none;
  const at = before.length + 1, last = !page.next_cursor ? at : total != null && !filtered && Math.max(at + 1, Math.ceil(total / rows));
  // A step that leads nowhere stays a link, so that it keeps the keyboard's focus.
  const step = (label, possible, pages) =>
    link({ ...place, pages: (possible ? pages : before).join(",") }, label, { "aria-disabled": !possible });
  return el("div", { class: "list" },
    page.items.length > 0 ? table(page.items, columns) : note(why),
    Boolean(at > 1 || page.next_cursor) && el("nav", { class: "pager", "aria-label": "Pages" },
      step("First", at > 1, []), step("Previous", at > 1, before.slice(0, -1)),
      soft(`Page ${count(at)}`, last && ` of ${count(last)}`),
      step("Next", page.next_cursor, [...before, page.next_cursor])));
}
