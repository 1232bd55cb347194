// The shape, colour and word of each state. Colour never stands alone.

import { h, svg } from "./dom.js";

/** @typedef {"bad" | "waiting" | "working" | "good" | "doubt" | "warning" | "idle"} Tone */

const RING = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13";
const ICONS = {
  good: `${RING}M5.2 8.3l2 2 3.6-4.2`,
  bad: "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
  waiting: "M4 2h8a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V4a2 2 0 0 1 2-2M6.4 5.5v5M9.6 5.5v5",
  working: "M13.8 8a5.8 5.8 0 1 1-2-4.4l1.7 1.6M13.7 1.9v3.4h-3.4",
  doubt: `${RING}M6.2 6.4a1.8 1.8 0 1 1 2.6 1.6c-.6.3-.8.6-.8 1.1M8 11.4v.1`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  idle: `${RING}M5.5 8h5`,
  check: "M3.5 8.5l3 3 6-7",
  search: "M7 2a5 5 0 1 0 0 10a5 5 0 1 0 0-10M10.7 10.7l3.5 3.5",
  theme: "M13.8 9.6A6 6 0 1 1 6.4 2.2a5 5 0 0 0 7.4 7.4z",
  copy: "M6 6h8v8H6zM3.5 10H2V2h8v1.5",
};

/** @type {Map<string, Tone>} */
const TONES = new Map([
  ["Healthy", "good"],
  ["Successful", "good"],
  ["Degraded", "bad"],
  ["Failed", "bad"],
  ["Error", "warning"],
  ["Progressing", "working"],
  ["Running", "working"],
  ["Pending", "idle"],
  ["ScaledDown", "idle"],
  ["Skipped", "idle"],
]);

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

/** For the phase of a ReplicaSet, a run or a measurement. @param {string} phase @returns {Tone} */
export const toneOf = (phase) => TONES.get(phase) ?? "doubt";

/** For a run, a metric or an Experiment. @param {{ phase: string, skipped: boolean }} analysis */
export const getDisplayPhase = ({ phase, skipped }) => (skipped ? "Skipped" : phase);

/** @param {Tone} tone @param {string} words */
export const badge = (tone, words) => h("span", { class: `badge ${tone}` }, icon(tone), words);

/** @param {Tone} tone @param {string} words */
export const mark = (tone, words) => h("span", { class: `mark ${tone}` }, icon(tone), words);

/** The fleet's groups, the most urgent first. */
export const STATES = /** @type {const} */ ([
  { id: "degraded", title: "Degraded", tone: "bad" },
  { id: "waiting", title: "Awaiting promotion", tone: "waiting" },
  { id: "progressing", title: "In progress", tone: "working" },
  { id: "healthy", title: "Healthy", tone: "good" },
]);

/** @param {{ phase: string, aborted: boolean, awaitsPromotion: boolean }} rollout */
export function stateOf({ phase, aborted, awaitsPromotion }) {
  if (phase === "Degraded") return { rank: 0, ...STATES[0], word: aborted ? "Aborted" : phase };
  if (awaitsPromotion) return { rank: 1, ...STATES[1], word: phase };
  if (phase === "Healthy") return { rank: 3, ...STATES[3], word: phase };
  return { rank: 2, ...STATES[2], word: phase === "Paused" ? "Timed pause" : phase };
}
