export const rows = 25;

// Refusal is an answer of the node. Any other error means that there was none.
export class Refusal extends Error {}

export const query = (parameters) => new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== ""));

// get reads a view. Paths are relative, so that the page works under any prefix.
export async function get(path, parameters = {}, patience = 8000) {
  // Built from parts, since fetch refuses a page address with a password in it.
  const url = new URL(`v1/${path}?${query(parameters)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(patience) });
  if (response.ok) return response.json();
  const type = response.headers.get("Content-Type") ?? "";
  if (type === "application/json") throw new Refusal((await response.json()).error);
  if (type.startsWith("text/plain") && response.status !== 502 && response.status !== 504) throw new Refusal(await response.text());
  throw new Error(`status ${response.status}`); // a proxy's, in place of the node
}

// fill reads on through short pages until it has `limit` items or the list ends.
export async function fill(read, cursor, limit = rows) {
  const all = await read(cursor, limit);
  while (all.next_cursor && all.items.length < limit) {
    const page = await read(all.next_cursor, limit - all.items.length);
    all.items.push(...page.items);
    all.next_cursor = page.next_cursor;
  }
  return all;
}

export const gather = (path, parameters, cursor, limit) =>
  fill((cursor, limit) => get(path, { ...parameters, cursor, limit: Math.min(limit, 1000) }), cursor, limit);

// slice is a page of a list that the page has whole.
export function slice(items, cursor) {
  const start = Number(cursor) || 0;
  return { items: items.slice(start, start + rows), next_cursor: start + rows < items.length && `${start + rows}` };
}
