// get reads a view. Paths are relative, so that the page works under any prefix.
export async function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  // Built from parts, since fetch refuses a page address with a password in it.
  const url = new URL(`v1/${path}?${query}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(8000) });
  if (response.ok) return response.json();
  const isJSON = response.headers.get("Content-Type") === "application/json";
  throw new Error(isJSON ? (await response.json()).error : await response.text());
}

// gather reads on through short pages until it has `limit` items or the list ends.
export async function gather(path, parameters) {
  const all = await get(path, parameters);
  while (all.next_cursor && all.items.length < parameters.limit) {
    const page = await get(path, { ...parameters, limit: parameters.limit - all.items.length, cursor: all.next_cursor });
    all.items.push(...page.items);
    all.next_cursor = page.next_cursor;
  }
  return all;
}
