// What clicks, keys and the filters do.

import { undoButton, write, writes } from "./actions.js";
import { all, byId, link, show } from "./dom.js";
import { releaseEvents } from "./events.js";
import { deselect, releaseList, selection, shownRows } from "./held.js";
import { showSelection } from "./list.js";
import { answer, dismiss, isAsking, tell } from "./notice.js";
import { isUnseen } from "./steady.js";
import { choose, chosenTab, go, NO_EVENT_FILTERS, NO_TASK_FILTERS, view } from "./view.js";

/** @type {(() => void) | null} */
let afterDrawing = null;

const results = () => byId(chosenTab() === "events" ? "records" : "list");
const names = () => all(".name", results());

function selectShown() {
  for (const row of shownRows()) if (row.selected.length > 0) selection.tasks.add(row.status.task);
}

/** @type {Record<string, (data: DOMStringMap, pressed: HTMLElement) => void>} */
const moves = {
  go: ({ to = "" }) => go(JSON.parse(to)),
  live: () => go({ at: "" }),
  clear: () => go(chosenTab() === "events" ? NO_EVENT_FILTERS : NO_TASK_FILTERS),
  skip: ({ to = "" }) => byId(to).focus(),
  say: ({ words = "" }) => tell(words, { offer: all("#notice [data-action=undo]").length > 0 && undoButton() }),
  answer: ({ choice = "" }) => answer(choice),
  dismiss,
  close() {
    const closed = view.record ? { record: view.record } : { task: view.task, record: "" };
    const opener = all("[data-action=go]").find((each) => each.dataset.to === JSON.stringify(closed));
    // On a narrow screen the panel hides the list, which cannot take the focus until it is back.
    afterDrawing = () => (opener?.isConnected ? opener : results()).focus({ preventScroll: true });
    go(view.record ? { record: "" } : { task: "" });
  },
  release() {
    releaseList();
    releaseEvents();
    choose({});
  },
  select(_, pressed) {
    const task = pressed.closest("li")?.dataset.key ?? "";
    if (!selection.tasks.delete(task)) selection.tasks.add(task);
    selection.isAll = false;
    showSelection();
  },
  selectShown(_, pressed) {
    if (pressed.getAttribute("aria-checked") === "true") deselect();
    else selectShown();
    showSelection();
  },
  selectAll() {
    selectShown();
    selection.isAll = true;
    showSelection();
    all("[data-verb=ack]")[0]?.focus({ preventScroll: true });
  },
};

document.addEventListener("click", (event) => {
  const pressed = /** @type {HTMLElement | null} */ (
    event.target instanceof Element ? event.target.closest("[data-action]") : null
  );
  const action = pressed?.dataset.action;
  if (!pressed || !action) return;
  const isByPointer = event.detail > 0;
  if (isByPointer && isUnseen(pressed))
    return moves.say(
      { words: "That button had only just moved there, so nothing was done. Look, and click again." },
      pressed,
    );
  if (action in writes) write(pressed);
  else if ("writes" in pressed.dataset || pressed.getAttribute("aria-disabled") !== "true")
    moves[action](pressed.dataset, pressed);
});

/** @type {Record<string, Record<string, string>>} The pages that a field's change leaves behind. */
const FIRST_PAGES = {
  span: {},
  days: {},
  error: {},
  before: { after: "" },
  names: { after_stream: "", after_type: "" },
};

document.addEventListener("input", ({ target }) => {
  const { dataset, value } = /** @type {HTMLInputElement} */ (target);
  if (dataset.view)
    choose({ ...(FIRST_PAGES[dataset.view] ?? { offset: "", before: "", after: "" }), [dataset.view]: value });
});

/** @param {number} step */
function moveFocus(step) {
  const place = names().findIndex((name) => name.closest("li")?.contains(document.activeElement));
  const opened = names().findIndex((name) => name.closest("li")?.hasAttribute("aria-current"));
  names()[Math.max(0, (place >= 0 ? place : opened) + step)]?.focus();
}

/** @type {Record<string, () => void>} */
const keys = {
  "/": () => /** @type {HTMLInputElement | undefined} */ (all(`#${chosenTab()} input`)[0])?.select(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  x: () => all("[data-action=select]", document.activeElement?.closest("#list li") ?? byId("notice"))[0]?.click(),
  n: () => moves.release({}, results()),
  u: () => all("#notice [data-action=undo]")[0]?.click(),
  Escape() {
    if (view.task || view.record) return moves.close({}, results());
    deselect();
    showSelection();
  },
};

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (isAsking() || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (event.key !== "Enter" || !target.closest(".filters")) return;
    event.preventDefault();
    afterDrawing = () => (names()[0] ?? results()).focus();
    return choose({});
  }
  // With a Korean layout on, a letter is known only by its place on the keyboard.
  const key = /^[ -~]$|^Escape$/.test(event.key) ? event.key : event.code.replace("Key", "").toLowerCase();
  if (!Object.hasOwn(keys, key)) return;
  event.preventDefault();
  keys[key]();
});

export function showFields() {
  for (const field of /** @type {HTMLInputElement[]} */ (all("[data-view]"))) {
    const value = view[/** @type {keyof typeof view} */ (field.dataset.view)];
    if (field.value !== value) field.value = value;
  }
}

/**
 * Shows the chosen tab's parts, and hides the others.
 * @param {boolean} hasEvents
 */
export function showTabs(hasEvents) {
  const tabs = Object.entries({ tasks: "Tasks", ...(hasEvents && { events: "Events" }), charts: "Charts" });
  const current = (/** @type {string} */ tab) => ({ "aria-current": tab === chosenTab() && "page" });
  show(
    byId("tabs"),
    ...tabs.map(([tab, name]) => link({ tab: tab === "tasks" ? "" : tab, task: "", record: "" }, current(tab), name)),
  );
  for (const part of all("[data-tab]")) part.hidden = part.dataset.tab !== chosenTab();
}

/** For when the view has been drawn in full. */
export function moveFocusIfAsked() {
  afterDrawing?.();
  afterDrawing = null;
}
