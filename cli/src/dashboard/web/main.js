// Finds out who the visitor is, and shows the page that the address names.

/** @import { Problem, Session } from "./types.js" */
import { needsToken, problemOf, request, root, storeAccessToken, token } from "./api.js";
import { byId, closest, render } from "./dom.js";
import { showFleet } from "./fleet.js";
import { showRollout } from "./rollout.js";
import { problemNotice, setConnection, setPlace, startTheme } from "./shell.js";
import { showSignIn } from "./sign-in.js";

const RETRY_DELAY = 5000;
const page = byId("page");
let visit = new AbortController();
/** @type {Session | null} */
let session = null;

/** Ends all that the last page started. */
function leave() {
  visit.abort();
  visit = new AbortController();
  page.replaceChildren();
  return visit.signal;
}

function route() {
  if (!session) return;
  const signal = leave();
  setConnection("connecting");
  scrollTo(0, 0);
  page.focus({ preventScroll: true });
  const [first, namespace, name] = location.pathname.slice(root.length).split("/").map(decode);
  if (namespace && name) return showRollout(page, namespace, name, signal);
  // Links made for Argo Rollouts' dashboard have the namespace in the path.
  if (first) {
    const query = new URLSearchParams(location.search);
    query.set("namespace", first);
    history.replaceState(null, "", `${root}?${query}`);
  }
  showFleet(page, session, signal);
}

/** Unlike `decodeURIComponent`, it does not throw on a mangled link. @param {string} segment */
const decode = (segment) => new URLSearchParams(`_=${segment}`).get("_") ?? "";

/** Removes everything that the session showed, without waiting for the server. */
function clearSession() {
  session = null;
  setConnection("none");
  setPlace("Rollouts", []);
  render(byId("user"));
  render(byId("toast"));
  byId("sign-out").hidden = token.get() === null;
  return leave();
}

/** @param {boolean} wasRefused */
function signOut(wasRefused) {
  token.forget();
  clearSession();
  showSignIn(page, wasRefused, start);
}

/** @param {Problem} [lastProblem] Stays on the page during this attempt. */
async function start(lastProblem) {
  const signal = clearSession();
  if (lastProblem) render(page, problemNotice(lastProblem));
  else setConnection("connecting");
  try {
    session = /** @type {Session} */ (await request("session", signal));
    render(byId("user"), session.user);
    route();
  } catch (error) {
    if (signal.aborted) return;
    const problem = problemOf(error);
    if (problem.code === 401 && needsToken) return signOut(token.get() !== null);
    setConnection("none");
    render(page, problemNotice(problem));
    setTimeout(() => signal.aborted || start(problem), RETRY_DELAY);
  }
}

document.addEventListener("click", (event) => {
  const link = closest(event, "a");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  route();
});
byId("sign-out").addEventListener("click", () => signOut(false));
addEventListener("popstate", () => (storeAccessToken() ? start() : route()));
addEventListener("let-go", () => setConnection("connecting"));
addEventListener("token-refused", () => start());
history.scrollRestoration = "manual";
startTheme();
storeAccessToken();
start();
