// How far an update has come: its steps, its share of the traffic, and its pods.

/** @import { RolloutFrame, RolloutReport, Step } from "./types.js" */
import { h } from "./dom.js";
import { count, left, percent, sentence, shortImage } from "./format.js";
import { icon, mark, stateOf } from "./marks.js";

const STEP_TITLES = new Map([
  ["setCanaryScale", "Canary size"],
  ["setHeaderRoute", "Header route"],
  ["setMirrorRoute", "Mirror route"],
]);

/** @param {RolloutReport} rollout */
export const isUpdating = ({ podHash, stableHash }) => stableHash !== "" && podHash !== stableHash;

/** @param {string} title @param {import("./dom.js").Child} aside @param {Parameters<typeof h>[2][]} body */
export function card(title, aside, ...body) {
  const header = h("header", {}, h("h2", {}, title), h("span", { class: "faint" }, aside));
  return h("section", { class: "card", "data-key": title, "aria-label": title }, header, ...body);
}

/** @param {Step} step @param {RolloutReport} rollout @returns {[title: string, detail: string]} */
export function stepWords({ kind, detail }, { maxWeight }) {
  if (kind === "setWeight") return [`Weight ${percent((100 * Number(detail)) / maxWeight)}`, ""];
  return [STEP_TITLES.get(kind) ?? sentence(kind), detail || (kind === "pause" ? "until promoted" : "")];
}

/** @param {RolloutReport} rollout */
export function steps(rollout) {
  if (rollout.steps.length === 0) return null;
  const items = rollout.steps.map((step, index) => {
    const [title, detail] = stepWords(step, rollout);
    return h(
      "li",
      { class: step.state, "aria-current": step.state === "current" && "step" },
      h("span", { class: "node" }, step.state === "done" ? icon("check") : String(index + 1)),
      h("strong", {}, step.state === "done" && h("span", { class: "unseen" }, "Done: "), title),
      h("small", {}, step.until ? `${left(step.until)} left of ${detail}` : detail),
    );
  });
  const done = rollout.steps.filter((step) => step.state === "done").length;
  const aside = rollout.aborted ? "A retry starts from the first" : `${done} of ${items.length} done`;
  return card("Steps", aside, h("ol", { class: `steps ${stateOf(rollout).tone}` }, items));
}

/** @param {RolloutReport} rollout */
export function traffic({ traffic: { routers, verified, shares }, revisions, strategy }) {
  const sets = revisions.flatMap((revision) => revision.replicaSets);
  const unrouted = strategy === "BlueGreen" ? "By Service selector" : "By share of available pods";
  const way = routers.length > 0 ? `Routed by ${routers.join(", ")}` : unrouted;
  const parts = shares.filter((share) => share.percent > 0);
  const legend = shares.map(({ role, hash, percent: share }) => {
    const images = sets.find((set) => set.hash === hash)?.images ?? [hash];
    return h(
      "li",
      { class: `role-${role}` },
      h("strong", {}, percent(share)),
      h("span", { class: "role" }, role),
      h("code", { title: images.join(" ") }, images.map(shortImage).join(" ")),
    );
  });
  return card(
    "Traffic",
    verified === false ? `${way}, not yet verified` : way,
    h(
      "div",
      { class: "split" },
      parts.map((it) => h("i", { class: `role-${it.role}`, style: `flex: ${it.percent}` })),
    ),
    parts.length === 0 && h("p", { class: "faint" }, "No version takes traffic."),
    h("ul", { class: "legend" }, legend),
  );
}

/** @param {RolloutReport} rollout @param {RolloutFrame} known */
export function scale(rollout, known) {
  const { desired, current, updated, available } = rollout;
  const figures = Object.entries({ Desired: desired, Current: current, Updated: updated, Available: available });
  const kinds = /** @type {const} */ (["ScaledObject", "HorizontalPodAutoscaler"]);
  const scalers = kinds.flatMap((kind) => known[kind]?.found.map((scaler) => ({ kind, ...scaler })) ?? []);
  const unread = kinds.filter((kind) => known[kind]?.problem);
  const isKnown = kinds.every((kind) => known[kind]) && unread.length === 0;
  const autoscalers = scalers.map(({ kind, name, min, max, sources, notes, why }) => {
    const share = Math.max(0, Math.min(1, ((desired ?? 0) - min) / (max - min || 1)));
    return h(
      "div",
      { class: "autoscaler" },
      h("p", {}, `${kind} `, h("strong", {}, name), sources.length > 0 && ` goes by ${sources.join(", ")}`),
      h(
        "div",
        { class: "range" },
        `min ${count(min)}`,
        h("span", { class: "share" }, h("i", { style: `width: ${100 * share}%` })),
        `max ${count(max)}`,
      ),
      h("p", { class: "faint" }, [why?.summary ?? "", ...notes].map(sentence).join(" ")),
    );
  });
  return card(
    "Replicas",
    scalers.length > 0 ? "Autoscaled" : isKnown && "No autoscaler",
    h(
      "dl",
      { class: "figures" },
      figures.map(([name, number]) =>
        h("div", {}, h("dt", {}, name), h("dd", {}, number === null ? "?" : count(number))),
      ),
    ),
    autoscalers,
    rollout.draining && h("p", {}, mark("working", `Draining: ${rollout.draining}`)),
    scalers.length === 0 &&
      unread.map((kind) => h("p", { class: "faint", title: known[kind]?.problem }, `${kind}s could not be read.`)),
  );
}
