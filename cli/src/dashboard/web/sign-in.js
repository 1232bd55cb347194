// The form for a token, where no proxy supplies one.

import { token } from "./api.js";
import { h } from "./dom.js";

/** A token, alone or as copied from an HTTP header. */
const TOKEN_PATTERN = /^\s*(?:authorization:\s*)?(?:bearer\s+)?([!-~]+)\s*$/i;

/** @param {HTMLElement} page @param {boolean} wasRefused @param {() => void} onToken */
export function showSignIn(page, wasRefused, onToken) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const form = h(
    "form",
    { class: "card sign-in" },
    h("h1", {}, "Sign in"),
    h("p", {}, "The dashboard has no rights of its own. It shows and does only what your token allows."),
    h("label", {}, "Kubernetes bearer token", input),
    wasRefused &&
      h("p", { class: "refusal", role: "alert" }, "The cluster does not accept that token. It may have expired."),
    h("button", { class: "primary" }, "Sign in"),
    h(
      "p",
      { class: "faint" },
      "Use your identity provider's ID token, or run ",
      h("code", {}, "kubectl create token ACCOUNT"),
      ". This browser keeps it until you close the tab.",
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const value = TOKEN_PATTERN.exec(input.value)?.[1];
    if (!value) {
      input.setCustomValidity("A token is one word of ASCII characters, optionally after “Bearer”.");
      input.reportValidity();
      return;
    }
    token.set(value);
    onToken();
  });
  input.addEventListener("input", () => input.setCustomValidity(""));
  page.append(form);
  input.focus();
}
