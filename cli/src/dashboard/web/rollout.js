// One Rollout's page.

/** @import { Problem, RolloutFrame, RolloutReport } from "./types.js" */
import { actionButtons, confirmAction } from "./actions.js";
import { analyses } from "./analysis.js";
import { follow, rolloutPath, root } from "./api.js";
import { closest, h, render } from "./dom.js";
import { age, formatStrategy, left, sentence } from "./format.js";
import { badge, icon, mark, stateOf } from "./marks.js";
import { getAbortCause } from "./messages.js";
import { scale, steps, traffic } from "./progress.js";
import { revisions } from "./revisions.js";
import { problemNotice, report, setFreshness, setPlace, toast } from "./shell.js";

const CODE = /^(Query|Passes if|Fails if)$/;

/** @param {HTMLElement} page @param {string} namespace @param {string} name @param {AbortSignal} signal */
export function showRollout(page, namespace, name, signal) {
  /** @type {RolloutFrame} */
  let known = {};
  /** @type {Problem | null} */
  let problem = null;
  const body = page.appendChild(h("div", { class: "rollout" }));
  const draw = () => render(body, problem ? problemNotice(problem) : known.rollout && sections(known.rollout, known));
  setPlace(name, [["Rollouts", root], [namespace, `${root}?${new URLSearchParams({ namespace })}`], [name]]);

  /** @param {RolloutFrame} frame */
  const onFrame = (frame) => {
    known = { ...known, ...frame };
    if (frame.rollout) problem = null;
    if (frame.rollout || "stale" in frame) setFreshness(frame.stale);
    draw();
  };
  follow(`rollouts/${rolloutPath(namespace, name)}`, signal, onFrame, (failure) => {
    problem = report(failure);
    if (problem) known = {};
    draw();
  });

  body.addEventListener("click", (event) => {
    const { action, revision, copy } = closest(event, "button:not([aria-disabled])")?.dataset ?? {};
    if (action && known.rollout) confirmAction(action, known.rollout, known.seen, Number(revision), signal);
    if (copy) navigator.clipboard.writeText(copy).then(() => toast("copied"));
  });
  const ageing = setInterval(draw, 1000);
  signal.addEventListener("abort", () => clearInterval(ageing));
}

/** @param {RolloutReport} rollout @param {RolloutFrame} known */
function sections(rollout, known) {
  const state = stateOf(rollout);
  const facts = [
    rollout.namespace,
    formatStrategy(rollout.strategy),
    rollout.revision !== null && `Revision ${rollout.revision}`,
  ];
  const title = h(
    "div",
    { class: "title" },
    h("h1", {}, rollout.name),
    h("span", { role: "status" }, badge(state.tone, state.word)),
    h("p", { class: "faint" }, facts.filter(Boolean).join(" · ")),
  );
  return [
    h("header", {}, title, actionButtons(rollout)),
    renderWarning("pod-failures", "bad", "Pods of the new version are failing", rollout.podFailures),
    why(rollout, known),
    renderWarning("experiments-problem", "warning", "Experiments are not shown", known.experimentsProblem),
    steps(rollout),
    h("div", { class: "pair", "data-key": "pair" }, traffic(rollout), scale(rollout, known)),
    analyses(rollout),
    revisions(rollout),
  ];
}

/**
 * @param {string} key @param {import("./marks.js").Tone} tone @param {string} title
 * @param {string | null | undefined} message
 */
function renderWarning(key, tone, title, message) {
  const attributes = { class: `card warning-card ${tone}`, "data-key": key, role: "alert" };
  return message && h("section", attributes, h("h2", {}, mark(tone, title)), h("p", {}, sentence(message)));
}

/** @param {RolloutReport} rollout @param {RolloutFrame} known */
function why(rollout, { why, whyProblem }) {
  const isManualPause = rollout.held && rollout.phase === "Paused";
  const since = isManualPause ? rollout.since : (why?.since ?? rollout.since);
  const abortCause = getAbortCause(rollout.message);
  const times = [since && `For ${age(since)}`, why?.until && `${left(why.until)} left`].filter(Boolean).join(" · ");
  const summary = why?.summary ?? (abortCause ? "The update was aborted." : rollout.message || rollout.phase);
  const evidence = why?.evidence ?? [{ label: "No explanation", text: whyProblem ?? "" }];
  const isTrouble = rollout.phase === "Degraded";
  /** @param {{ label: string, text: string }} evidence */
  const fact = ({ label, text }) => [h("dt", {}, label), h("dd", {}, CODE.test(label) ? h("code", {}, text) : text)];
  const commands = (why?.next ?? []).map(({ command, effect }) =>
    h(
      "li",
      {},
      h("code", {}, command),
      // Browsers offer the clipboard only over HTTPS and on loopback.
      isSecureContext &&
        h("button", { class: "quiet", "data-copy": command, "aria-label": `Copy ${command}` }, icon("copy")),
      h("span", { class: "faint" }, effect),
    ),
  );
  return h(
    "section",
    { class: `card why ${stateOf(rollout).tone}`, "data-key": "why", "aria-label": "Why" },
    h("header", {}, h("h2", {}, sentence(abortCause || summary)), h("span", { class: "faint", title: since }, times)),
    abortCause && h("p", {}, summary),
    commands.length > 0 && h("ul", { class: "commands" }, commands),
    // Trouble unfolds it, even if the visitor had folded it before.
    evidence.length > 0 &&
      h(
        "details",
        { "data-key": String(isTrouble), open: isTrouble },
        h("summary", { class: "faint" }, "Evidence"),
        h("dl", {}, evidence.flatMap(fact)),
      ),
  );
}
