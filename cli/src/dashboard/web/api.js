// Requests to the dashboard's server, and streams that reconnect.

/** @import { Problem } from "./types.js" */

export const root = document.documentElement.dataset.root ?? "/";
export const needsToken = document.documentElement.dataset.needsToken === "true";

/** The server sends a heartbeat every 5 s. */
const LONGEST_SILENCE = 15_000;
const REQUEST_TIMEOUT = 15_000;
const FIRST_DELAY = 1000;
const LONGEST_DELAY = 10_000;
const TOKEN = `serin-token:${root}`;
const ACCESS_TOKEN = `serin-access-token:${root}`;

/** A pasted token lasts as long as the tab. No cookie is used, so no other site can make a request carry it. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

/**
 * Moves a local dashboard's access token from the URL to `localStorage`, which new tabs share. Unlike a cookie, it is
 * not sent to other ports. Returns whether the URL had one.
 */
export function storeAccessToken() {
  const value = new URLSearchParams(location.hash.slice(1)).get("token");
  if (needsToken || !value) return false;
  localStorage.setItem(ACCESS_TOKEN, value);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

/** @param {unknown} error @returns {Problem} */
export function problemOf(error) {
  if (error instanceof Error || !error) return { code: 0, message: "the dashboard's server does not answer" };
  return /** @type {Problem} */ (error);
}

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  const headers = new Headers({ "Serin-Dashboard": "1", "Content-Type": "application/json" });
  const bearer = needsToken ? token.get() : localStorage.getItem(ACCESS_TOKEN);
  if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
  const response = await fetch(`${root}api/${path}`, { ...options, headers });
  if (response.ok) return response;
  // A proxy's error is not JSON.
  const said = await response.json().catch(() => null);
  throw { code: response.status, message: String(said?.message ?? `the server answered ${response.status}`) };
}

/**
 * Throws what `problemOf` takes, also after `REQUEST_TIMEOUT` or once `signal` aborts.
 * @param {string} path @param {AbortSignal} signal @param {object} [body] @returns {Promise<unknown>}
 */
export async function request(path, signal, body) {
  const options = { signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT)]) };
  return (await send(path, body ? { ...options, method: "POST", body: JSON.stringify(body) } : options)).json();
}

/** @param {string} namespace @param {string} name */
export function rolloutPath(namespace, name) {
  return `${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
}

/**
 * Passes on each frame until `signal` aborts. A hidden tab lets go, since browsers allow a host only six connections.
 * @template Frame
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(frame: Frame) => void} onFrame
 * @param {(problem: Problem) => void} onProblem
 */
export async function follow(path, signal, onFrame, onProblem) {
  let delay = 0;
  while (!signal.aborted) {
    if (document.hidden) {
      dispatchEvent(new Event("let-go"));
      await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true, signal }));
    }
    const [attempt, start] = [new AbortController(), Date.now()];
    const options = { signal: AbortSignal.any([signal, attempt.signal]) };
    let wasHidden = false;
    const letGo = () => {
      wasHidden = document.hidden;
      if (wasHidden) attempt.abort();
    };
    document.addEventListener("visibilitychange", letGo, options);
    try {
      for await (const frame of frames(path, options, () => attempt.abort())) {
        if (frame.problem) throw frame.problem;
        onFrame(frame);
      }
    } catch (error) {
      if (!signal.aborted && !wasHidden) onProblem(problemOf(error));
    }
    attempt.abort();
    delay = Date.now() - start > LONGEST_DELAY ? FIRST_DELAY : Math.min(delay + FIRST_DELAY, LONGEST_DELAY);
    if (!wasHidden) await new Promise((resume) => setTimeout(resume, delay));
  }
}

/**
 * Reads server-sent events, which `EventSource` cannot do with a token.
 * @param {string} path @param {RequestInit} options @param {() => void} onSilence
 */
async function* frames(path, options, onSilence) {
  /** @template T @param {Promise<T>} reply */
  const inTime = (reply) => {
    const timer = setTimeout(onSilence, LONGEST_SILENCE);
    return reply.finally(() => clearTimeout(timer));
  };
  const reader = (await inTime(send(path, options))).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const chunk = reader && (await inTime(reader.read()));
    if (!chunk || chunk.done) throw new Error("the stream has ended");
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}
