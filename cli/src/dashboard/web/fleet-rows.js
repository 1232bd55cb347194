// The fleet as the browser holds it: sorted with trouble first, and searchable.

/** @import { Cells, FleetFrame } from "./types.js" */
import { age, formatStrategy, percent, shortImage } from "./format.js";
import { STATES, stateOf } from "./marks.js";
import { summarizeMessage } from "./messages.js";

/** @typedef {ReturnType<typeof toRow>} Row */
/** @typedef {{ search: string, namespace: string, states: string[] }} Filter */

const AGE_PATTERN = /^\d+[smhd]$/;

/** @param {Cells} cells */
function toRow(cells) {
  const [key, phase, message, since, aborted, awaitsPromotion, strategy, step, stepCount, ...rest] = cells;
  const [weight, available, desired, images, objectLabels] = rest;
  const [namespace = "", name = ""] = key.split("/");
  const state = stateOf({ phase, aborted, awaitsPromotion });
  const isStopped = state.word === "Aborted";
  const currentStep = !isStopped && step !== null && step < stepCount ? step : null;
  const stepLabel = currentStep === null ? formatStrategy(strategy) : `Step ${currentStep + 1} of ${stepCount}`;
  // The list shows only these, so the search finds every word on the screen.
  const labels = {
    progress: isStopped ? "Update stopped" : stepLabel,
    weight: currentStep === null ? "" : percent(weight ?? 0),
    pods: `${available}/${desired ?? "?"}`,
    images: images.split(" ").map(shortImage).join(" "),
    message: summarizeMessage(message),
  };
  const visible = [key, state.word, state.title, ...Object.values(labels)];
  const hidden = [phase, strategy, formatStrategy(strategy), images, objectLabels, message];
  const searched = [...visible, ...hidden].join(" ").toLowerCase();
  const progress = { currentStep, stepCount };
  return { key, namespace, name, state, message, since: (since ?? 0) * 1000, images, labels, searched, ...progress };
}

/** An age changes with time, and has to match in full. @param {Row} row @param {string} word */
function hasWord(row, word) {
  return row.searched.includes(word) || (AGE_PATTERN.test(word) && word === age(row.since));
}

/**
 * What needs a person has the newest first. The rest go by name, so that they stay in place.
 * @param {Row} a @param {Row} b
 */
function byUrgency(a, b) {
  return a.state.rank - b.state.rank || (a.state.rank < 2 && b.since - a.since) || (a.key < b.key ? -1 : 1);
}

export class Fleet {
  /** @type {Map<string, Row>} */
  #byKey = new Map();
  /** Rows that have been replaced are still here until the next `select`. @type {Row[]} */
  #sorted = [];
  #isSorted = true;
  complete = false;

  get size() {
    return this.#byKey.size;
  }

  /** @param {FleetFrame} frame */
  apply(frame) {
    if (frame.reset) this.#byKey.clear();
    for (const key of frame.gone) this.#byKey.delete(key);
    for (const row of frame.rows.map(toRow)) {
      this.#byKey.set(row.key, row);
      this.#sorted.push(row);
    }
    this.#isSorted = false;
    this.complete = frame.complete;
  }

  namespaces() {
    return [...new Set(this.#sorted.map((row) => row.namespace))].sort();
  }

  /** The rows that match, and for each state those that would if it were chosen. @param {Filter} filter */
  select({ search, namespace, states }) {
    // Nearly all are in order already, which makes this cheap.
    if (!this.#isSorted) this.#sorted = this.#sorted.filter((row) => this.#byKey.get(row.key) === row).sort(byUrgency);
    this.#isSorted = true;
    const words = search
      .toLowerCase()
      .split(/\s+/)
      .filter((word) => word && word !== "-");
    const tests = words.map((word) => ({ wanted: !word.startsWith("-"), text: word.replace(/^-/, "") }));
    const groups = STATES.map((state) => ({ ...state, count: 0, namespaces: new Set() }));
    const rows = this.#sorted.filter((row) => {
      const group = groups[row.state.rank];
      if (!group || (namespace && row.namespace !== namespace)) return false;
      if (!tests.every(({ wanted, text }) => hasWord(row, text) === wanted)) return false;
      group.count += 1;
      group.namespaces.add(row.namespace);
      return states.length === 0 || states.includes(group.id);
    });
    return { rows, groups };
  }
}
