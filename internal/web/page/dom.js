// The parts that the panels are made of. Strings only ever become text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show makes an element hold the content. It leaves alone what has not changed,
// so that a refresh keeps the reader's selection, focus and scroll position.
export const show = (id, ...content) => patch(document.getElementById(id), el("div", {}, content));

function patch(parent, model) {
  const wanted = [...model.childNodes];
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  });
}

export const count = (n) => n.toLocaleString("en-US");
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const words = (code) => code.replaceAll("_", " ");

export function duration(ms) {
  if (ms == null) return "–";
  if (ms < 1000) return `${ms} ms`;
  const [unit, size] = [["d", 86400e3], ["h", 3600e3], ["min", 60e3]].find(([, size]) => ms >= 2 * size) ?? ["s", 1e3];
  return `${Math.floor(ms / size)} ${unit}`;
}

export const pill = (text, tone = "") => el("span", { class: `pill ${tone}` }, text);
export const soft = (...text) => el("span", { class: "soft" }, text);
export const note = (...text) => el("p", { class: "soft" }, text);
export const notice = (tone, ...text) => el("p", { class: `notice ${tone}` }, text);
export const name = (text) => el("span", { class: "name", title: text }, text);
export const topicLink = (topic) => el("a", { href: `#${new URLSearchParams({ topic })}` }, name(topic));

export const figure = (label, value, detail, tone = "") =>
  el("div", { class: `figure ${tone}` }, el("span", {}, label), el("b", {}, value), el("small", {}, detail));
export const figures = (...list) => el("div", { class: "figures" }, list);

export function meter(part, whole, tone = "") {
  const bar = el("span", {});
  bar.style.width = `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%`;
  return el("span", { class: `meter ${tone}` }, bar);
}

// table takes columns as {heading: item => cell}. A heading that starts with #
// is that of a column of numbers.
export function table(items, columns) {
  const row = (tag, cell) =>
    el("tr", {}, Object.keys(columns).map((key) => el(tag, key[0] === "#" ? { class: "number" } : {}, cell(key))));
  return el("table", {},
    el("thead", {}, row("th", (key) => key.replace("#", ""))),
    el("tbody", {}, items.map((item) => row("td", (key) => columns[key](item)))));
}
