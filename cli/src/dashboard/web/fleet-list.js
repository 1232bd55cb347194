// The list of Rollouts. Only the rows near the window, and the chosen one, are elements.

/** @import { Row } from "./fleet-rows.js" */
import { rolloutPath, root } from "./api.js";
import { arrange, closest, h, update } from "./dom.js";
import { age } from "./format.js";
import { badge } from "./marks.js";

const MIN_ROW_HEIGHT = 54;
const SPARE_ROWS = 8;
const MAX_SEGMENTS = 12;
/**
 * Measured heights, by key, of rows whose name wraps. It outlives the page, so that a scroll position can be restored.
 * @type {Map<string, number>}
 */
const rowHeights = new Map();

export class FleetList {
  element = h("ol", { class: "rows", "aria-label": "Rollouts", style: `--row: ${MIN_ROW_HEIGHT}px` });
  /** The row that has the focus, or had it last. It is followed as rows move. */
  chosen = "";
  /** @type {Row[]} */
  #rows = [];
  /** The offset of each row from the top of the list, in pixels. @type {number[]} */
  #offsets = [];
  /** @type {Map<string, { row: Row, item: HTMLElement, age: string }>} */
  #drawn = new Map();

  /** @param {AbortSignal} signal */
  constructor(signal) {
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.#draw(), { signal, passive: true });
    this.element.addEventListener("focusin", (event) => (this.chosen = closest(event, "li")?.dataset.key ?? ""));
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#offsets = [];
    let height = 0;
    for (const { key } of rows) {
      this.#offsets.push(height);
      height += rowHeights.get(key) ?? MIN_ROW_HEIGHT;
    }
    this.element.style.height = `${height}px`;
    this.#draw();
  }

  /** Moves the focus by so many rows. With no row chosen, it goes to the first. @param {number} distance */
  move(distance) {
    const from = this.#chosenIndex();
    const row = this.#rows[from < 0 ? 0 : Math.max(0, Math.min(from + distance, this.#rows.length - 1))];
    if (row) this.focus(row.key)?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} key */
  focus(key) {
    this.chosen = key;
    this.#draw();
    const link = this.#drawn.get(key)?.item.querySelector("a");
    link?.focus({ preventScroll: true });
    return link;
  }

  #chosenIndex() {
    return this.chosen ? this.#rows.findIndex((row) => row.key === this.chosen) : -1;
  }

  #draw() {
    const scrolled = -this.element.getBoundingClientRect().top;
    const first = Math.max(0, this.#offsets.findLastIndex((offset) => offset <= scrolled) - SPARE_ROWS);
    const length = Math.ceil(innerHeight / MIN_ROW_HEIGHT) + 2 * SPARE_ROWS;
    const indices = Array.from({ length }, (_, at) => first + at);
    const before = this.#drawn;
    this.#drawn = new Map();
    for (const index of [...new Set([...indices, this.#chosenIndex()])].sort((a, b) => a - b)) {
      const row = this.#rows[index];
      if (!row) continue;
      const old = before.get(row.key);
      const isCurrent = old?.row === row && old.age === age(row.since);
      const item = !old ? toItem(row) : isCurrent ? old.item : update(old.item, toItem(row));
      item.style.top = `${this.#offsets[index]}px`;
      item.ariaPosInSet = String(index + 1);
      item.ariaSetSize = String(this.#rows.length);
      this.#drawn.set(row.key, { row, item, age: age(row.since) });
    }
    arrange(
      this.element,
      [...this.#drawn.values()].map(({ item }) => item),
    );
    if (this.#measureRows()) this.show(this.#rows);
  }

  /** Returns whether the height of a drawn row has changed. */
  #measureRows() {
    let hasChanged = false;
    for (const [key, { item }] of this.#drawn) {
      const height = Math.max(item.offsetHeight, MIN_ROW_HEIGHT);
      if (height === (rowHeights.get(key) ?? MIN_ROW_HEIGHT)) continue;
      rowHeights.set(key, height);
      hasChanged = true;
    }
    return hasChanged;
  }
}

export function columnHeads() {
  const heads = ["Status", "Rollout", "Progress", "Pods", "Image", "Message", "Since"];
  const cells = heads.map((head) => h("span", { class: `cell-${head.toLowerCase()}` }, head));
  return h("div", { class: "row heads", "aria-hidden": "true" }, cells);
}

/** @param {Row} row */
function toItem(row) {
  const { state, labels } = row;
  const link = h(
    "a",
    { class: "row", href: `${root}rollout/${rolloutPath(row.namespace, row.name)}` },
    h("span", { class: "cell-rollout" }, h("strong", {}, row.name), h("small", {}, row.namespace)),
    h("span", { class: "cell-status" }, badge(state.tone, state.word)),
    h("span", { class: `cell-progress ${state.tone}` }, progress(row)),
    h("span", { class: "cell-pods", title: "Available and desired pods" }, labels.pods),
    h("code", { class: "cell-image", title: row.images }, labels.images),
    h("span", { class: "cell-message", title: row.message }, labels.message),
    h("span", { class: "cell-since" }, age(row.since)),
  );
  return h("li", { "data-key": row.key }, link);
}

/** @param {Row} row */
function progress({ labels, currentStep, stepCount }) {
  const caption = h("small", {}, labels.progress, labels.weight && h("b", {}, labels.weight));
  if (currentStep === null) return [caption];
  const segments = Math.min(stepCount, MAX_SEGMENTS);
  const reached = Math.floor((currentStep * segments) / stepCount);
  const segment = (/** @type {number} */ at) => h("i", { class: at < reached ? "done" : at === reached && "current" });
  return [caption, h("span", { class: "segments" }, [...Array(segments).keys()].map(segment))];
}
