// Measurements against their thresholds, as SVG. Positions are percentages, so a plot takes any width with its text
// undistorted.

/** @import { Check, Measurement, Plot } from "./types.js" */
import { h, svg } from "./dom.js";
import { clock, exact, formatAgainst } from "./format.js";
import { toneOf } from "./marks.js";

const SIGNS = new Map([
  [">=", "≥"],
  ["<=", "≤"],
  ["==", "="],
]);
const DOT = "M-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0";
const SHAPES = new Map([
  ["Failed", "M-4-4L4 4M4-4L-4 4"],
  ["Inconclusive", "M0-4.5L4.5 0L0 4.5L-4.5 0z"],
  ["Error", "M0-4.5L4.5 3.5H-4.5z"],
]);
/** Labels that are closer than this, in percent of the height, would overlap. */
const LABEL_ROOM = 14;

/** Round bounds around the values, and the round numbers between. @param {number[]} values */
function axis(values) {
  const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const margin = Math.max(most / 8 - least / 8, Math.abs(most) * 1e-3) || 0.5;
  const [low, high] = [least >= 0 ? Math.max(0, least - margin) : least - margin, most + margin];
  const power = 10 ** Math.floor(Math.log10(high / 4 - low / 4));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= high / 4 - low / 4) ?? 10);
  const ticks = [0, 1, 2, 3, 4].map((at) => Number(((Math.ceil(low / step) + at) * step).toPrecision(12)));
  /** @param {number} value */
  const share = (value) => (100 * (value / 2 - low / 2)) / (high / 2 - low / 2) || 0;
  return { ticks: ticks.filter((tick) => tick <= high), share };
}

/** @param {number} x @param {number} y @param {Measurement} measurement */
function point(x, y, { phase, at, value, message }) {
  return svg(
    "svg",
    { x: `${x}%`, y: `${y}%`, class: `point ${toneOf(phase)}` },
    svg("title", {}, [clock(at), phase, value, message].filter(Boolean).join(" · ")),
    svg("circle", { r: 9 }),
    svg("path", { d: SHAPES.get(phase) ?? DOT }),
  );
}

/** @param {Plot} plot @param {Measurement[]} measurements @param {string} name */
export function plot({ thresholds, numbers }, measurements, name) {
  const { ticks, share } = axis([...numbers.flat().filter((it) => it !== null), ...thresholds.map((it) => it.value)]);
  const y = (/** @type {number} */ value) => 100 - share(value);
  const times = measurements.map(({ at }) => Date.parse(at ?? ""));
  const [start = 0, end = 0] = [times[0], times.at(-1)];
  const isTimed = end > start && times.every((time) => time >= start && time <= end);
  /** @param {number} index */
  const x = (index) =>
    2 + 96 * (isTimed ? ((times[index] ?? 0) - start) / (end - start) : (index + 0.5) / times.length);
  const level = (/** @type {number} */ value) => ({ x1: 0, x2: "100%", y1: `${y(value)}%`, y2: `${y(value)}%` });

  let lastLabel = -Infinity;
  const limits = thresholds
    .toSorted((a, b) => b.value - a.value)
    .flatMap(({ condition, operator, value }) => {
      const [tone, word] = condition === "success" ? ["good", "pass"] : ["bad", "fail"];
      // With two bounds, they may be joined by "and" or by "or".
      const isShaded = operator !== "==" && thresholds.filter((it) => it.condition === condition).length === 1;
      const [top, height] = operator.startsWith(">") ? [0, y(value)] : [y(value), share(value)];
      lastLabel = Math.max(y(value), lastLabel + LABEL_ROOM);
      const label = `${word} ${SIGNS.get(operator) ?? operator} ${exact(value)}`;
      return [
        isShaded && svg("rect", { class: `zone ${tone}`, y: `${top}%`, width: "100%", height: `${height}%` }),
        svg("line", { class: `threshold ${tone}`, ...level(value) }),
        svg("text", { class: `limit ${tone}`, x: "100%", dx: 8, y: `${lastLabel}%` }, label),
      ];
    });

  // A measurement with no number breaks its line.
  const seriesCount = numbers.reduce((most, row) => Math.max(most, row.length), 0);
  const lines = [...Array(seriesCount).keys()].map((series) => {
    const moves = numbers.map((row, index) => {
      const value = row[series];
      return value == null ? "" : `${numbers[index - 1]?.[series] == null ? "M" : "L"}${x(index)} ${y(value)}`;
    });
    return svg("path", { class: "series", d: moves.join("") });
  });
  const gaps = numbers.map((row) => row.length === 0 || row.includes(null));
  const points = measurements.flatMap((measurement, index) => [
    ...(numbers[index] ?? []).map((value) => value !== null && point(x(index), y(value), measurement)),
    gaps[index] && point(x(index), 108, measurement),
  ]);
  const base = { y: gaps.includes(true) ? "124%" : "112%" };
  const picture = svg(
    "svg",
    { role: "img", "aria-label": `${name} over time; the table below has its values` },
    ticks.flatMap((tick) => [
      svg("line", { class: "grid", ...level(tick) }),
      svg("text", { class: "end", x: -8, y: `${y(tick)}%` }, exact(tick)),
    ]),
    limits,
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines),
    points,
    gaps.includes(true) && svg("text", { x: "100%", dx: 8, y: "108%" }, "no number"),
    isTimed && svg("text", base, clock(measurements[0]?.at ?? null)),
    svg("text", { class: "end", x: "100%", ...base }, clock(measurements.at(-1)?.at ?? null)),
  );
  return h("div", { class: gaps.includes(true) ? "plot with-gaps" : "plot" }, picture);
}

/** Formats a fraction as signed percentage points. @param {number} fraction @param {number} tolerance */
function formatPoints(fraction, tolerance) {
  // Removes the rounding error of the multiplication.
  const toPoints = (/** @type {number} */ value) => Number((100 * value).toPrecision(12));
  const number = toPoints(fraction);
  return formatAgainst(number, [toPoints(tolerance)], 2, (digits) => {
    const text = number.toFixed(digits);
    return Number(text) < 0 ? text : `+${text.replace("-", "")}`;
  });
}

/** One check of `serin/compare`: where the difference from stable may lie, against the tolerance. @param {Check} check */
export function gauge({ name, tolerance, difference, interval }) {
  const points = (/** @type {number} */ fraction) => formatPoints(fraction, tolerance ?? 0);
  if (difference === null) return h("p", { class: "faint" }, `${name}: no difference measured`);
  if (!interval) return h("p", {}, h("strong", {}, name), ` ${points(difference)} points`);
  // An early interval is so wide that the tolerance would vanish in it.
  const reach = 6 * Math.max(Math.abs(difference), tolerance ?? 0.005);
  const [low = 0, high = 0] = interval.map((bound) => Math.max(-reach, Math.min(bound, reach)));
  const { share } = axis([low, high, difference, 1.5 * (tolerance ?? 0), -(tolerance ?? 0)]);
  const x = (/** @type {number} */ value) => `${share(value)}%`;
  const upright = (/** @type {number} */ value) => ({ x1: x(value), x2: x(value), y1: 0, y2: "100%" });
  const picture = svg(
    "svg",
    { "aria-hidden": "true" },
    tolerance !== null && [
      svg("rect", { class: "zone good", width: x(tolerance), height: "100%" }),
      svg("rect", { class: "zone bad", x: x(tolerance), width: `${100 - share(tolerance)}%`, height: "100%" }),
      svg("line", { class: "threshold bad", ...upright(tolerance) }),
      svg("text", { class: "limit middle bad", x: x(tolerance), y: "-35%" }, `tolerance ${points(tolerance)}`),
    ],
    svg("line", { class: "zero", ...upright(0) }),
    svg("text", { class: "middle", x: x(0), y: "135%" }, "as stable"),
    svg("line", { class: "interval", x1: x(low), x2: x(high), y1: "50%", y2: "50%" }),
    svg("circle", { class: "estimate", cx: x(difference), cy: "50%", r: 5 }),
  );
  const words = ` ${points(difference)} points, between ${interval.map(points).join(" and ")}`;
  return h("div", { class: "gauge" }, h("p", {}, h("strong", {}, name), words), picture);
}
