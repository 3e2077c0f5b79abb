// Draws the backlog's replicas over time, those in progress on top of the blocked.

import { count, duration, svg } from "./dom.js";

const height = 140, left = 48, top = 8, bottom = height - 22;
const spans = [30e3, 45e3, 60e3, 90e3, 180e3, 360e3, 540e3, 900e3]; // each divides into three round steps

// roundUp returns a round even number that is at least n.
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [12, 16, 20, 30, 40, 60, 80, 100].map((step) => (step * power) / 10).find((ceiling) => ceiling >= n && ceiling % 2 === 0);
}

export function backlogChart({ now, samples }, width) {
  const age = (sample) => new Date(now) - new Date(sample.at);
  const total = (sample) => sample.replicas + sample.ineligible_replicas;
  const span = spans.find((ms) => ms >= age(samples[0])) ?? spans.at(-1);
  const ceiling = roundUp(Math.max(...samples.map(total)));
  const x = (ms) => Math.round(width - 1 - (Math.min(ms, span) / span) * (width - 1 - left));
  const y = (replicas) => Math.round(bottom - (replicas / ceiling) * (bottom - top));

  const steps = (value) => samples.flatMap((s, i) => [s, samples[i + 1] ?? s].map((until) => `${x(age(until))},${y(value(s))}`));
  const band = (tone, below, above) => svg("g", { class: tone },
    svg("polygon", { class: "area", points: [...above, ...below.toReversed()].join(" ") }),
    svg("polyline", { class: "edge", points: above.join(" ") }));
  const blocked = steps((s) => s.ineligible_replicas);

  const label = `Replicas waiting to be deleted in the last ${duration(span)}`;
  return svg("svg", { class: "chart", height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    [0, ceiling / 2, ceiling].map((level) => [
      svg("line", { x1: left, x2: width, y1: y(level), y2: y(level) }),
      svg("text", { x: left - 8, y: y(level) + 4, "text-anchor": "end" }, count(level)),
    ]),
    ["end", "middle", "middle", "start"].map((anchor, third) => svg("text",
      { x: x((span * third) / 3), y: height - 5, "text-anchor": anchor },
      third ? `${duration((span * third) / 3)} ago` : "now")),
    band("info", blocked, steps(total)),
    samples.some((s) => s.ineligible_replicas > 0) && band("blocked", steps(() => 0), blocked));
}
