// What the operator has chosen to look at. It lives in the address's fragment, and the place on the page lives in the
// history's entry, so Back and Reload keep both.

import { queryOf } from "./api.js";

export const NO_TASK_FILTERS = { state: "", team: "", text: "", since: "", until: "", offset: "" };
export const NO_EVENT_FILTERS = { stream: "", prefix: "", type: "", tag: "", query: "", before: "", after: "" };
/** As `team`, it means those with none. No name can hold it. */
export const NO_TEAM = "\t";

const blank = {
  ...{ tab: "", at: "", task: "", record: "" },
  ...{ ...NO_TASK_FILTERS, scope: "", span: "", parked: "", error: "" },
  ...{ ...NO_EVENT_FILTERS, names: "", after_stream: "", after_type: "" },
  days: "",
};

/** @typedef {typeof blank} View */

export const view = { ...blank };

export const chosenTab = () => (["events", "charts"].includes(view.tab) ? view.tab : "tasks");

/** Fires `change` when the view has changed, or an action has changed what it shows. */
export const changes = new EventTarget();

/** @type {number | null} Where to scroll to, once the view is drawn. */
let place = null;

/** @param {Partial<View>} choices */
export function choose(choices) {
  Object.assign(view, choices);
  changes.dispatchEvent(new Event("change"));
}

const address = () => `#${queryOf(view)}`;

/** The view as it was chosen goes into the address. */
export function writeAddress() {
  const scroll = place ?? scrollY;
  if (address() !== (location.hash || "#") || history.state?.scroll !== scroll)
    history.replaceState({ scroll }, "", address());
}

/**
 * A choice that Back undoes. Any but a panel or a moment starts at the top.
 * @param {Partial<View>} choices
 */
export function go(choices) {
  writeAddress();
  const from = address();
  const staysInPlace = Object.keys(choices).every((name) => /^(task|record|parked|error|at|after_\w+)$/.test(name));
  place = staysInPlace ? null : 0;
  Object.assign(view, choices);
  if (address() !== from) history.pushState({ scroll: place ?? scrollY }, "", address());
  choose({});
}

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  place = history.state?.scroll ?? 0;
  choose(Object.fromEntries(Object.keys(blank).map((name) => [name, given.get(name) ?? ""])));
}

/** For when the view has been drawn in full. */
export function restorePlace() {
  if (place !== null) scrollTo(0, place);
  place = null;
}

// The browser would scroll before the rows are there.
history.scrollRestoration = "manual";
addEventListener("popstate", readAddress);
addEventListener("scrollend", writeAddress);
addEventListener("beforeunload", writeAddress);
