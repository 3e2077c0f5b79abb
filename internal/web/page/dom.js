// The parts that the views are made of. Strings only ever become text nodes.

import { query } from "./api.js";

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
    if (!old) return parent.append(node);
    if (old.isEqualNode(node)) return;
    if (old.nodeName !== node.nodeName || !node.attributes) return old.replaceWith(node);
    for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    patch(old, node);
  });
}

export const count = (n) => n.toLocaleString("en-US");
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const words = (code) => code.replaceAll("_", " ");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text.endsWith(".") ? text : `${text}.`);
export const time = (at) => new Date(at).toLocaleString("sv"); // which is written as ISO 8601 is

// named lists brokers or nodes: "brokers 1, 2 and 3".
export function named(noun, ids) {
  const shown = ids.length > 6 ? [...ids.slice(0, 5), `${ids.length - 5} more`] : ids;
  return `${noun}${ids.length === 1 ? "" : "s"} ${new Intl.ListFormat("en-GB").format(shown.map(String))}`;
}

export function duration(ms) {
  if (ms == null) return "–";
  if (ms < 1000) return `${ms} ms`;
  const [unit, size] = [["d", 86400e3], ["h", 3600e3], ["min", 60e3]].find(([, size]) => ms >= 2 * size) ?? ["s", 1e3];
  return `${Math.floor(ms / size)} ${unit}`;
}

export function bytes(n) {
  if (n == null) return "–";
  const power = Math.floor(Math.log2(Math.max(n, 1)) / 10);
  return `${+(n / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

// A place is what the page shows: {view} and that view's filters. It is the
// fragment of the address, so that it can be shared and the back button works.
export const link = (place, content, attributes = {}) => el("a", { href: `#${query(place)}`, ...attributes }, content);
export const topicLink = (topic) => link({ view: "topic", topic }, topic);

export const pill = (text, tone = "") => el("span", { class: `pill ${tone}` }, text);
export const soft = (...text) => el("span", { class: "soft" }, text);
export const note = (...text) => el("p", { class: "soft" }, text);
export const notice = (tone, ...text) => el("p", { class: `notice ${tone}` }, text);
export const command = (text) => el("code", { class: "command" }, text);
export const meter = (value, max) => el("progress", { value, max: max || 1, "aria-hidden": true });
export const card = (title, ...content) => el("section", {}, el("h2", {}, title), content);
export const halves = (...content) => el("div", { class: "halves" }, content);

export const figure = (label, value, detail, tone = "") =>
  el("div", { class: `figure ${tone}` }, el("span", {}, label), el("b", {}, value), el("small", {}, detail));
export const figures = (...list) => el("div", { class: "figures" }, list);

// table takes columns as {heading: item => cell}. A heading that starts with #
// is that of a column of numbers. On a phone each cell shows its own heading.
export function table(items, columns) {
  const row = (tag, cell) => el("tr", {}, Object.keys(columns).map((key) =>
    el(tag, { class: key[0] === "#" ? "number" : "", "data-heading": key.replace("#", "") }, cell(key))));
  return el("table", {},
    el("thead", {}, row("th", (key) => key.replace("#", ""))),
    el("tbody", {}, items.map((item) => row("td", (key) => columns[key](item)))));
}
