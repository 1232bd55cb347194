// What is around each page: the trail, the state of the connection, notices and the theme.

/** @import { Problem } from "./types.js" */
import { needsToken } from "./api.js";
import { byId, h, render } from "./dom.js";
import { sentence } from "./format.js";
import { icon, mark } from "./marks.js";

const THEME = "serin-theme";
const TOAST_TIME = 5000;
let toastTimer = 0;

/** @param {string} title @param {[text: string, href?: string][]} trail */
export function setPlace(title, trail) {
  document.title = `${title} · Serin`;
  render(
    byId("trail"),
    trail.map(([text, href]) => (href ? h("a", { href }, text) : h("span", { "aria-current": "page" }, text))),
  );
}

/** @param {"none" | "connecting" | "live" | "lost"} state @param {string} [reason] */
export function setConnection(state, reason = "") {
  const marks = {
    none: null,
    connecting: mark("idle", "Connecting"),
    live: mark("good", "Live"),
    lost: mark("warning", "Offline"),
  };
  document.body.dataset.connection = state;
  render(byId("connection"), marks[state]);
  const words = `This page may be out of date, and is trying to reconnect. ${sentence(reason)}.`;
  render(
    byId("banner"),
    state === "lost" && [icon("warning"), h("strong", {}, "Connection lost."), h("span", {}, words)],
  );
}

/** @param {string | null | undefined} stale */
export const setFreshness = (stale) => setConnection(stale ? "lost" : "live", stale ?? "");

/**
 * Shows an outage above what the page has. Any other problem means that the page has nothing to show, and is returned.
 * @param {Problem} problem
 */
export function report(problem) {
  const isOutage = problem.code === 0 || problem.code >= 500;
  setConnection(isOutage ? "lost" : "none", problem.message);
  if (problem.code === 401 && needsToken) dispatchEvent(new Event("token-refused"));
  return isOutage ? null : problem;
}

/** @param {string} title @param {string} text */
export const notice = (title, text) => h("div", { class: "notice" }, h("h2", {}, title), h("p", {}, text));

/** @param {Problem} problem */
export function problemNotice({ code, message }) {
  const title = code === 401 || code === 403 ? "You may not see this" : "This cannot be shown";
  return h("div", { role: "alert" }, notice(title, `${sentence(message)}.`));
}

/** @param {string} text @param {import("./marks.js").Tone} [tone] */
export function toast(text, tone = "good") {
  render(byId("toast"), h("p", {}, mark(tone, ""), sentence(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(byId("toast")), TOAST_TIME);
}

/** Follows the system until the button says otherwise. */
export function startTheme() {
  const [button, system] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
  const isDark = () => (localStorage.getItem(THEME) ?? (system.matches ? "dark" : "light")) === "dark";
  const apply = () => {
    document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
    button.ariaPressed = String(isDark());
  };
  button.append(icon("theme"));
  button.addEventListener("click", () => {
    if (isDark() === system.matches) localStorage.setItem(THEME, isDark() ? "light" : "dark");
    else localStorage.removeItem(THEME);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
