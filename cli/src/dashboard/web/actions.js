// The buttons that change a Rollout, and the dialog that each must pass.

/** @import { RolloutReport } from "./types.js" */
import { problemOf, request, rolloutPath } from "./api.js";
import { h, render } from "./dom.js";
import { sentence } from "./format.js";
import { isUpdating, stepWords } from "./progress.js";
import { toast } from "./shell.js";

/** @typedef {{ verb: string, effect: string, order: () => object, isRisky?: boolean, fields?: HTMLElement[] }} Proposal */

/** @param {RolloutReport} rollout */
export function actionButtons(rollout) {
  const isUnderWay = isUpdating(rollout) && !rollout.aborted;
  // Under a manual pause, `promote` only resumes, which has its own button.
  const isPaused = !rollout.held && rollout.phase === "Paused";
  const canSkip = !rollout.held && isUnderWay && rollout.steps.some((step) => step.state === "current");
  /** A button that is of no use now stays in place, and keeps the focus. @type {[string, string, boolean, string?][]} */
  const buttons = [
    rollout.aborted
      ? ["retry", "Retry", true, "primary"]
      : ["promote", promoteVerb(rollout), isPaused || canSkip, isPaused ? "primary" : ""],
    ["promoteFull", "Promote fully", isUnderWay],
    ["abort", "Abort", isUnderWay, "risky"],
    rollout.held ? ["resume", "Resume", true, "primary"] : ["pause", "Pause", true],
    ["restart", "Restart", true],
    ["setImage", "Set image", rollout.containers.length > 0],
  ];
  return h(
    "div",
    { class: "actions", role: "group", "aria-label": "Actions" },
    buttons.map(([action, verb, isOffered, look]) =>
      h("button", { "data-action": action, class: isOffered && look, "aria-disabled": !isOffered && "true" }, verb),
    ),
  );
}

/** @param {RolloutReport} rollout */
function promoteVerb(rollout) {
  if (!isUpdating(rollout)) return "Promote";
  return rollout.held || rollout.phase === "Paused" || rollout.steps.length === 0 ? "Promote" : "Skip step";
}

/** @param {RolloutReport} rollout */
function promoteEffect(rollout) {
  const at = rollout.steps.findIndex((step) => step.state === "current");
  if (!isUpdating(rollout)) return "Lets updates start again.";
  if (at < 0) return `Ends the pause, so that revision ${rollout.revision} goes on to take all traffic.`;
  const [current, next] = rollout.steps
    .slice(at, at + 2)
    .map((step) => stepWords(step, rollout).filter(Boolean).join(": "));
  const then = next ? `The next is “${next}”.` : "It then takes all traffic.";
  return `Revision ${rollout.revision} goes past step ${at + 1}, “${current}”. ${then}`;
}

/**
 * @param {string} action @param {RolloutReport} rollout @param {unknown} seen @param {number} revision
 * @returns {Proposal}
 */
function propose(action, rollout, seen, revision) {
  const pauseNote = rollout.held ? " The Rollout is paused, so it will not move until someone resumes it." : "";
  const plain = () => ({ action });
  const guarded = () => ({ action, seen });
  const promotion = (/** @type {boolean} */ full) => () => ({ action: "promote", full, seen });
  switch (action) {
    case "promote": {
      const failureNote = rollout.podFailures ? " Its pods are failing, which can still hold or abort the update." : "";
      return { verb: promoteVerb(rollout), effect: promoteEffect(rollout) + failureNote, order: promotion(false) };
    }
    case "promoteFull": {
      const skipped = `${rollout.held ? "the manual pause and " : ""}every remaining step, pause and analysis`;
      const effect = `Revision ${rollout.revision} skips ${skipped}, and takes all traffic.`;
      return { verb: "Promote fully", effect, order: promotion(true), isRisky: true };
    }
    case "abort": {
      const effect = "Traffic returns to the stable version. The spec stays as it is, so the update can be retried.";
      return { verb: "Abort", effect, order: guarded, isRisky: true };
    }
    case "retry":
      return { verb: "Retry", effect: `The aborted update starts again from its beginning.${pauseNote}`, order: guarded };
    case "pause":
      return { verb: "Pause", effect: "The Rollout stays where it is until someone resumes it.", order: plain };
    case "resume":
      return { verb: "Resume", effect: "Only the manual pause ends. No step or analysis is skipped.", order: plain };
    case "restart":
      return { verb: "Restart", effect: "Every pod is replaced, a few at a time.", order: plain, isRisky: true };
    case "undo": {
      const template = `The pod template of revision ${revision}, with ${describeImages(rollout, revision)},`;
      const effect = `${template} goes back into the spec.${pauseNote || " That starts an update."}`;
      return { verb: "Roll back", effect, order: () => ({ action, revision, seen }), isRisky: true };
    }
    default:
      return proposeImage(rollout, seen, pauseNote);
  }
}

/** @param {RolloutReport} rollout @param {number} revision */
function describeImages({ revisions }, revision) {
  const sets = revisions.find((candidate) => candidate.revision === revision)?.replicaSets ?? [];
  const images = sets.flatMap((set) => [...set.images, ...set.initImages.map((image) => `${image} (init)`)]);
  return new Intl.ListFormat("en").format(images);
}

/** @param {RolloutReport} rollout @param {unknown} seen @param {string} pauseNote @returns {Proposal} */
function proposeImage(rollout, seen, pauseNote) {
  const containers = [...rollout.containers, ...rollout.initContainers];
  const container = h(
    "select",
    {},
    rollout.containers.map(({ name }) => h("option", { value: name }, name)),
    rollout.initContainers.map(({ name }) => h("option", { value: name }, `${name} (init container)`)),
  );
  const image = h("input", { value: containers[0]?.image, required: true, autofocus: true, spellcheck: "false" });
  container.addEventListener("change", () => (image.value = containers[container.selectedIndex]?.image ?? ""));
  return {
    verb: "Set image",
    effect: `A new image starts an update. A tool that applies manifests may put its own back.${pauseNote}`,
    order: () => ({ action: "setImage", container: container.value, image: image.value.trim(), seen }),
    fields: [h("label", {}, "Container", container), h("label", {}, "Image", image)],
  };
}

/**
 * `rollout` and `seen` are from the time of the click, whatever the page shows by the time that the visitor confirms.
 * @param {string} action @param {RolloutReport} rollout @param {unknown} seen @param {number} revision
 * @param {AbortSignal} signal
 */
export function confirmAction(action, rollout, seen, revision, signal) {
  const { verb, effect, order, isRisky, fields } = propose(action, rollout, seen, revision);
  const cancel = h("button", { type: "button", autofocus: isRisky }, "Cancel");
  const confirm = h("button", { type: "submit", class: isRisky ? "primary risky" : "primary", autofocus: true }, verb);
  const outcome = h("div", { role: "alert" });
  const form = h(
    "form",
    {},
    h("h2", { id: "proposal" }, `${verb}: ${rollout.namespace}/${rollout.name}`),
    h("p", { id: "effect" }, effect),
    fields,
    outcome,
    h("footer", {}, cancel, confirm),
  );
  const dialog = h("dialog", { "aria-labelledby": "proposal", "aria-describedby": "effect" }, form);
  const closed = new AbortController();
  const close = () => {
    closed.abort();
    dialog.close();
    dialog.remove();
  };
  // The press that opened it must not also confirm it.
  dialog.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    render(outcome);
    let wasSent = false;
    try {
      // The action is sent only to a server that answers, and expires at the deadline that this server sets.
      const deadline = /** @type {{ deadline: string }} */ (await request("deadline", closed.signal));
      const path = `rollouts/${rolloutPath(rollout.namespace, rollout.name)}?${new URLSearchParams(deadline)}`;
      wasSent = true;
      const reply = await request(path, closed.signal, order());
      toast(/** @type {{ message: string }} */ (reply).message);
      close();
    } catch (error) {
      const { code, message } = problemOf(error);
      const failure = wasSent ? "This may not have been done. " : "Nothing was changed. ";
      const verdict = code === 0 || code >= 500 ? failure : "Refused. ";
      render(outcome, h("p", { class: "refusal" }, h("strong", {}, verdict), `${sentence(message)}.`));
      if (closed.signal.aborted && wasSent && !signal.aborted) {
        toast("cancelled, but a write that had already been sent to the cluster may still apply", "warning");
      }
    }
    confirm.ariaDisabled = null;
  });
  cancel.addEventListener("click", close);
  dialog.addEventListener("close", close);
  signal.addEventListener("abort", close, { signal: closed.signal });
  document.body.appendChild(dialog).showModal();
}
