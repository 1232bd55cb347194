// Extracts the cause from a Rollout's status.message.

const PAUSE_DESCRIPTIONS = new Map([
  ["CanaryPauseStep", "At a pause step"],
  ["BlueGreenPause", "The preview is ready"],
  ["InconclusiveAnalysisRun", "An analysis was inconclusive"],
  ["InconclusiveExperiment", "An experiment was inconclusive"],
]);
const ABORT_PREFIX = "RolloutAborted: ";

/**
 * Returns "" for a user's abort, and for any other message. Serin stores the cause before "Rollout aborted update to
 * revision N"; Argo Rollouts and earlier releases store it after.
 * @param {string} message
 */
export function getAbortCause(message) {
  if (!message.startsWith(ABORT_PREFIX)) return "";
  return message
    .slice(ABORT_PREFIX.length)
    .replace(/^Rollout aborted update to revision \d+(: |$)|; Rollout aborted update to revision \d+$/, "")
    .replace(/^[\w -]+ analysis phase error\/failed: /, "");
}

/** Omits the prefix that repeats the phase, so that the cause comes first. @param {string} message */
export function summarizeMessage(message) {
  const summary = PAUSE_DESCRIPTIONS.get(message) ?? getAbortCause(message);
  return summary || message.replace(/^(RolloutAborted|ProgressDeadlineExceeded|InvalidSpec|\w+Pause(Step)?): /, "");
}
