// The fleet's page: counts, filters that live in the address, and the list.

/** @import { FleetFrame, Problem, Session } from "./types.js" */
import { follow, root } from "./api.js";
import { closest, h, isShortcut, render } from "./dom.js";
import { FleetList, columnHeads } from "./fleet-list.js";
import { Fleet } from "./fleet-rows.js";
import { count, plural } from "./format.js";
import { STATES, icon, mark } from "./marks.js";
import { notice, problemNotice, report, setFreshness, setPlace } from "./shell.js";

const AGE_INTERVAL = 5000;
/** Browsers limit how often a page may rewrite its address. */
const ADDRESS_DELAY = 250;

/** @param {HTMLElement} page @param {Session} session @param {AbortSignal} signal */
export function showFleet(page, session, signal) {
  const given = new URLSearchParams(location.search);
  const filter = {
    search: given.get("q") ?? "",
    namespace: given.get("namespace") || (session.allNamespaces ? "" : session.namespace),
    states: STATES.map(({ id }) => String(id)).filter((id) => given.getAll("state").includes(id)),
  };
  let fleet = new Fleet();
  /** @type {Problem | null} */
  let problem = null;
  /** Where the visitor was before opening a Rollout. @type {{ chosen: string, top: number } | null} */
  let place = history.state;

  const list = new FleetList(signal);
  const { toolbar, search, namespace, choices, tally } = controls(filter, session);
  const tiles = h("div", { class: "tiles", role: "group", "aria-label": "Filter by state" });
  const empty = h("div");
  const head = h("div", { class: "list-head" }, toolbar, columnHeads());
  page.append(
    h("h1", { class: "unseen" }, "Rollouts"),
    tiles,
    h("section", { class: "fleet" }, head, list.element, empty),
  );

  function draw() {
    const { rows, groups } = fleet.select(filter);
    const total = Math.max(
      1,
      groups.reduce((sum, group) => sum + group.count, 0),
    );
    render(
      tiles,
      groups.map((group) => tile(group, total, filter.states.includes(group.id))),
    );
    const shown = rows.length === fleet.size ? "" : `${count(rows.length)} of `;
    render(tally, !problem && `${shown}${plural(fleet.size, "Rollout")}${fleet.complete ? "" : " so far…"}`);
    render(empty, problem ? problemNotice(problem) : rows.length === 0 && fleet.complete && nothing(fleet.size));
    setPlace(
      filter.namespace || "Rollouts",
      filter.namespace ? [["Rollouts", root], [filter.namespace]] : [["Rollouts"]],
    );
    list.show(rows);
    if (place && fleet.complete) {
      scrollTo(0, place.top);
      list.focus(place.chosen);
      place = null;
    }
  }

  let [drawing, addressing, stream] = [0, 0, new AbortController()];
  function connect() {
    stream.abort();
    stream = new AbortController();
    [fleet, problem] = [new Fleet(), null];
    let arriving = fleet;
    const scope = session.allNamespaces ? "" : `?${new URLSearchParams({ namespace: filter.namespace })}`;
    /** @param {FleetFrame} frame */
    const onFrame = (frame) => {
      // After a reconnection the old rows stay until all the new ones are here.
      if (frame.reset) arriving = new Fleet();
      arriving.apply(frame);
      if (arriving.complete || !fleet.complete) [fleet, problem] = [arriving, null];
      if (fleet === arriving) setFreshness(frame.stale);
      cancelAnimationFrame(drawing);
      drawing = requestAnimationFrame(draw);
    };
    follow(`fleet${scope}`, AbortSignal.any([signal, stream.signal]), onFrame, (failure) => {
      problem = report(failure);
      if (problem) fleet = new Fleet();
      if (!signal.aborted) draw();
    });
  }

  /** @param {typeof place} state */
  function writeAddress(state) {
    const pairs = [["namespace", filter.namespace], ["q", filter.search], ...filter.states.map((id) => ["state", id])];
    const query = String(new URLSearchParams(pairs.filter(([, value]) => value)));
    history.replaceState(state, "", query ? `${root}?${query}` : root);
  }

  function onFilter() {
    [list.chosen, place] = ["", null];
    scrollTo(0, 0);
    draw();
    clearTimeout(addressing);
    addressing = setTimeout(() => writeAddress(null), ADDRESS_DELAY);
  }

  search.addEventListener("input", () => {
    filter.search = search.value;
    onFilter();
  });
  namespace.addEventListener("focus", () =>
    render(
      choices,
      fleet.namespaces().map((value) => h("option", { value })),
    ),
  );
  namespace.addEventListener("change", () => {
    namespace.value = filter.namespace = namespace.value.trim() || (session.allNamespaces ? "" : session.namespace);
    if (!session.allNamespaces) connect();
    onFilter();
  });
  tiles.addEventListener("click", (event) => {
    const id = closest(event, "button")?.dataset.key;
    if (!id) return;
    filter.states = filter.states.includes(id) ? filter.states.filter((it) => it !== id) : [...filter.states, id];
    onFilter();
  });
  list.element.addEventListener("click", (event) => {
    writeAddress({ chosen: closest(event, "li")?.dataset.key ?? "", top: scrollY });
  });
  addEventListener("keydown", (event) => onKey(event, list, search), { signal });

  const ageing = setInterval(draw, AGE_INTERVAL);
  signal.addEventListener("abort", () => {
    clearInterval(ageing);
    clearTimeout(addressing);
    cancelAnimationFrame(drawing);
  });
  connect();
  draw();
}

/** @param {KeyboardEvent} event @param {FleetList} list @param {HTMLInputElement} search */
function onKey(event, list, search) {
  const key = isShortcut(event) ? event.key : "";
  const arrow = closest(event, ".rows") ? key : "";
  if (key === "/") {
    search.focus();
    search.select();
  } else if (key === "j" || arrow === "ArrowDown") list.move(1);
  else if (key === "k" || arrow === "ArrowUp") list.move(-1);
  else if (arrow === "Home" || arrow === "End") list.move(arrow === "Home" ? -Infinity : Infinity);
  else if (event.target === search && ["Enter", "ArrowDown"].includes(event.key) && !event.isComposing) list.move(0);
  else return;
  event.preventDefault();
}

/** @param {import("./fleet-rows.js").Filter} filter @param {Session} session */
function controls(filter, session) {
  const plain = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  const placeholder = "Search names, images, labels, messages";
  const search = h("input", { type: "search", value: filter.search, "aria-label": "Search", placeholder, ...plain });
  const namespace = h("input", {
    class: "namespace",
    value: filter.namespace,
    list: "namespaces",
    "aria-label": "Namespace",
    placeholder: session.allNamespaces ? "All namespaces" : "Namespace",
    ...plain,
  });
  const choices = h("datalist", { id: "namespaces" });
  const tally = h("span", { class: "tally" });
  const keys = h(
    "span",
    { class: "keys" },
    h("kbd", {}, "j"),
    h("kbd", {}, "k"),
    "move",
    h("kbd", {}, "Enter"),
    "open",
  );
  const field = h("div", { class: "search" }, icon("search"), search, h("kbd", { "aria-hidden": "true" }, "/"));
  const toolbar = h("div", { class: "toolbar", role: "search" }, field, namespace, choices, keys, tally);
  return { toolbar, search, namespace, choices, tally };
}

/** @param {ReturnType<Fleet["select"]>["groups"][number]} group @param {number} total @param {boolean} isChosen */
function tile(group, total, isChosen) {
  return h(
    "button",
    {
      class: `tile ${group.tone}${group.count ? "" : " none"}`,
      "data-key": group.id,
      "aria-pressed": String(isChosen),
    },
    mark(group.tone, group.title),
    h("strong", {}, count(group.count)),
    h("small", {}, group.count > 0 && `in ${plural(group.namespaces.size, "namespace")}`),
    h("span", { class: "share" }, group.count > 0 && h("i", { style: `width: ${(100 * group.count) / total}%` })),
  );
}

/** @param {number} size */
function nothing(size) {
  if (size > 0) return notice("No Rollout matches", "Every word has to match, and a word after a minus sign must not.");
  return notice("No Rollouts here", "They appear as soon as they are created.");
}
