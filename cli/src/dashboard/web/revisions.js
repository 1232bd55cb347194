// The history of a Rollout, with the pods of each revision.

/** @import { Pod, ReplicaSet, Revision, RolloutReport } from "./types.js" */
import { h } from "./dom.js";
import { age, count, left, plural } from "./format.js";
import { badge, getDisplayPhase, mark, toneOf } from "./marks.js";
import { card } from "./progress.js";

const MAX_PODS = 48;
const PASSING_STATES = /^(Init:)?(Running.*|Pending|ContainerCreating|PodInitializing|Terminating)$/;

/** @param {RolloutReport} rollout */
export function revisions(rollout) {
  const kept = rollout.revisions.filter((it) => it.replicaSets.length + it.experiments.length > 0);
  return card(
    "Revisions",
    kept.length === 0 && "None yet",
    kept.map((it) => revision(it, rollout)),
  );
}

/** @param {Revision} revision @param {RolloutReport} rollout */
function revision({ revision: number, replicaSets, experiments }, rollout) {
  const canReturn = Boolean(number) && replicaSets.some((set) => set.hash !== rollout.podHash);
  const undo = { "data-action": "undo", "data-revision": number, "aria-label": `Roll back to revision ${number}` };
  return h(
    "article",
    { class: "revision", "data-key": String(number) },
    h("h3", {}, `Revision ${number ?? "unknown"}`),
    h("div", {}, replicaSets.map(replicaSet), experiments.map(renderExperiment)),
    canReturn && h("button", undo, "Roll back"),
  );
}

/** @param {Revision["experiments"][number]} experiment */
function renderExperiment(experiment) {
  const { name, message, replicaSets } = experiment;
  const phase = getDisplayPhase(experiment);
  return h(
    "div",
    { class: "experiment", "data-key": name },
    h("p", { class: "line" }, h("strong", {}, `Experiment ${name}`), badge(toneOf(phase), phase), message),
    replicaSets.filter((set) => set.desired + set.pods.length > 0).map(replicaSet),
  );
}

/** @param {ReplicaSet} set */
function replicaSet(set) {
  const size =
    set.phase === "ScaledDown" ? "Scaled down" : `${count(set.available)} of ${count(set.desired)} available`;
  // Those that are not ready come first, so that none is among those left out.
  const pods = set.pods.toSorted((a, b) => Number(a.status === "Ready") - Number(b.status === "Ready"));
  return h(
    "div",
    { class: "set", "data-key": set.name },
    h(
      "p",
      { class: "line" },
      h("code", { title: set.name }, set.images.join(" ")),
      set.roles.map((role) => h("span", { class: `role role-${role}` }, role)),
      mark(toneOf(set.phase), size),
      h("span", { class: "faint" }, set.createdAt && `${age(set.createdAt)} old`),
      set.scaleDownAt && set.desired > 0 && h("span", { class: "faint" }, `Scales down in ${left(set.scaleDownAt)}`),
    ),
    set.failure && h("p", { class: "refusal" }, set.failure),
    pods.length > 0 && h("ul", { class: "pods" }, pods.slice(0, MAX_PODS).map(pod)),
    pods.length > MAX_PODS && h("p", { class: "faint" }, `and ${plural(pods.length - MAX_PODS, "more pod")}`),
  );
}

/** @param {Pod} pod */
function pod({ name, status, detail, restarts, createdAt }) {
  const tone = status === "Ready" ? "good" : PASSING_STATES.test(status) ? "working" : "bad";
  return h(
    "li",
    { "data-key": name, title: `${detail || status}, ${age(createdAt)} old` },
    mark(tone, ""),
    h("code", {}, name),
    h("small", { class: status === "Ready" ? "unseen" : tone }, status),
    restarts > 0 && h("small", { class: "doubt" }, plural(restarts, "restart")),
  );
}
