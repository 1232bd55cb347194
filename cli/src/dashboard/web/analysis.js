// AnalysisRuns and their metrics.

/** @import { Metric, RolloutReport, Run } from "./types.js" */
import { h } from "./dom.js";
import { age, brief, clock, plural } from "./format.js";
import { badge, getDisplayPhase, mark, toneOf } from "./marks.js";
import { gauge, plot } from "./plot.js";
import { card } from "./progress.js";

const PURPOSES = new Map([
  ["PrePromotion", "Before promotion"],
  ["PostPromotion", "After promotion"],
]);

/** @param {Run} run */
const urgency = (run) => (getDisplayPhase(run) === "Successful" ? 0 : run.phase === "Running" ? 1 : 2);

/** @param {RolloutReport} rollout */
export function analyses(rollout) {
  const runs = rollout.revisions.flatMap(({ revision, analysisRuns }) =>
    analysisRuns
      .toSorted((a, b) => urgency(b) - urgency(a))
      .map((it) => {
        const isNews = it === analysisRuns[0] || getDisplayPhase(it) !== "Successful";
        const matters = it.current || (revision === rollout.revision && isNews);
        return run(it, revision, matters);
      }),
  );
  return runs.length > 0 && card("Analysis", plural(runs.length, "run"), runs);
}

/** @param {Run} run @param {number | null} revision @param {boolean} isOpen */
function run(run, revision, isOpen) {
  const { name, purpose, step, message, createdAt, metrics } = run;
  const phase = getDisplayPhase(run);
  const title = purpose === "Step" && step !== null ? `Step ${step + 1}` : (PURPOSES.get(purpose ?? "") ?? purpose);
  return h(
    "details",
    { class: "run", "data-key": name, open: isOpen },
    h(
      "summary",
      {},
      h("strong", {}, title ?? "Run"),
      badge(toneOf(phase), phase),
      h("code", { class: "faint" }, name),
      h("span", { class: "faint" }, `Revision ${revision ?? "unknown"} · ${age(createdAt)} old`),
    ),
    message && h("p", {}, message),
    h("div", { class: "metrics" }, metrics.map(metric)),
  );
}

/** @param {Metric} metric */
function metric(metric) {
  const { name, measurements, plots, checks } = metric;
  const phase = getDisplayPhase(metric);
  const counts = {
    Successful: metric.successful,
    Failed: metric.failed,
    Inconclusive: metric.inconclusive,
    Error: metric.error,
  };
  const tally = Object.entries(counts).filter(([, number]) => number > 0);
  const latest = measurements.at(-1);
  const [number, ...others] = plots[0]?.numbers.at(-1) ?? [];
  const thresholds = plots[0]?.thresholds.map(({ value }) => value) ?? [];
  const remark = latest?.message || metric.message;
  return h(
    "article",
    { class: "metric", "data-key": name },
    h(
      "header",
      {},
      h(
        "h3",
        {},
        mark(toneOf(phase), ""),
        h("span", { class: "unseen" }, `${phase}: `),
        name,
        metric.dryRun && " (dry run)",
      ),
      tally.map(([phase, number]) =>
        h(
          "small",
          { class: "faint" },
          phase === "Error" ? plural(number, "error") : `${number} ${phase.toLowerCase()}`,
        ),
      ),
      number != null && others.length === 0 && h("strong", { title: "The latest value" }, brief(number, thresholds)),
    ),
    plots.map((it) => [plots.length > 1 && h("code", {}, it.subject), plot(it, measurements, name)]).flat(),
    checks.map(gauge),
    plots.length + checks.length === 0 &&
      h("p", { class: "line" }, measurements.length === 0 && "Nothing is measured yet.", measurements.map(verdict)),
    remark && h("p", { class: "remark" }, remark),
    particulars(metric),
  );
}

/** @param {Metric["measurements"][number]} measurement */
const verdict = ({ phase, value }) => badge(toneOf(phase), value && value.length < 20 ? `${phase}: ${value}` : phase);

/** All that the plot shows, as text. @param {Metric} metric */
function particulars({ provider, query, successCondition, failureCondition, measurements }) {
  const settings = { Provider: provider, Query: query, "Passes if": successCondition, "Fails if": failureCondition };
  const given = Object.entries(settings).filter(([, text]) => text);
  const rows = measurements.toReversed().map(({ at, phase, value, message }) => {
    const cells = [clock(at), mark(toneOf(phase), phase), h("span", {}, h("code", {}, value), " ", message)];
    return h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    );
  });
  return h(
    "details",
    {},
    h("summary", { class: "faint" }, "Conditions and measurements"),
    h(
      "dl",
      {},
      given.flatMap(([label, text]) => [h("dt", {}, label), h("dd", {}, h("code", {}, text))]),
    ),
    h("table", { "aria-label": "Measurements, newest first" }, h("tbody", {}, rows)),
  );
}
