// The lists of tasks: their counts, one page of rows, and the way to the others.

/** @import { List, Row, Store } from "./api.js" */
/** @import { Scale } from "./timeline.js" */
import { all, button, byId, html, link, show } from "./dom.js";
import { cancelButtons, endingButtons, endingLine, origin, wakeError } from "./endings.js";
import { rowsFor, selection } from "./held.js";
import { axis, fittedScale, legend, sharedScale, timeline } from "./timeline.js";
import { NO_TEAM, view } from "./view.js";
import { counted, localTime, numeral } from "./words.js";

/** @type {Record<string, { name: string, about: string, empty: string }>} */
const SCOPES = {
  inbox: { name: "Inbox", about: "Not yet acknowledged, failures first", empty: "The inbox is empty." },
  failures: { name: "Failures", about: "In the inbox, and not done", empty: "No failure waits." },
  stuck: { name: "Stuck", about: "Parked, uncertain or quarantined", empty: "Nothing is stuck." },
  waiting: { name: "Waiting", about: "Agents that wait for you", empty: "No agent waits." },
  running: { name: "Running", about: "Started and not ended, newest first", empty: "No task is running." },
  all: { name: "All tasks", about: "Newest first", empty: "There was no task yet." },
};

const chosenScope = () => (Object.hasOwn(SCOPES, view.scope) ? view.scope : "inbox");

/** @param {Record<string, number>} totals */
function showScopes(totals) {
  const tiles = Object.entries(SCOPES).map(([scope, { name, about }]) =>
    link(
      { scope, offset: "" },
      { class: totals[scope] > 0 && `has-${scope}`, title: about, "aria-pressed": String(scope === chosenScope()) },
      html("span", {}, name),
      html("b", {}, scope in totals ? numeral(totals[scope]) : "…"),
    ),
  );
  show(byId("scopes"), ...tiles);
  document.title = totals.inbox > 0 && !view.at ? `(${numeral(totals.inbox)}) donelog` : "donelog";
}

/** @param {string[]} teams */
function showTeams(teams) {
  const names = new Set([...teams, NO_TEAM, view.team].filter(Boolean));
  const options = [...names].map((name) => html("option", { value: name, "data-key": name }, name.trim() || "No team"));
  show(byId("team"), html("option", { value: "" }, "Any team"), ...options);
}

/** @type {(name: string, label: string, isChecked: boolean) => Element} */
const checkbox = (name, label, isChecked) =>
  button({ action: name }, { role: "checkbox", "aria-label": label, "aria-checked": String(isChecked) });

/**
 * The open endings that have no line.
 * @param {Row} row
 */
function unshown({ lines, selected, failures, others }) {
  const shown = new Set(lines.map((line) => line.ending.position));
  const [more, bad] = [selected, failures].map((some) => some.filter((position) => !shown.has(position)).length);
  const parts = [
    more > 0 && `${numeral(more)} more open, ${bad > 0 ? `with ${counted(bad, "failure")}` : "all done"}`,
    others > 0 && `${counted(others, "other open ending")}, which Acknowledge leaves`,
  ].filter(Boolean);
  return parts.length > 0 && html("p", { class: bad > 0 ? "wake-error" : "faint" }, `and ${parts.join(", and ")}`);
}

/**
 * A row that is held keeps the line, though they have been closed.
 * @param {Row} row
 */
const unshownLine = (row) =>
  unshown(row) || (row.first && unshown(row.first) && html("p", { class: "faint" }, "and others that are closed"));

/**
 * @param {Row} row
 * @param {Scale | null} scale
 * @param {string} now
 * @param {Store} store
 */
function item(row, scale, now, store) {
  const { status, lines } = row;
  const { task, title } = status;
  const buttons = endingButtons(task, lines, row.selected, row.failures);
  return html(
    "li",
    { class: "row", "data-key": task, "aria-current": task === view.task && "true" },
    html("span", {}, !view.at && buttons.length > 0 && checkbox("select", `Select ${task}`, selection.tasks.has(task))),
    html(
      "div",
      { class: "what" },
      html(
        "div",
        { class: "who" },
        link({ task, record: "" }, { class: "name" }, html("bdi", {}, task)),
        title && html("bdi", { class: "headline", title }, title),
        origin(status),
      ),
      ...lines.flatMap((line) => [endingLine(line, status, now, true), wakeError(line)]),
      unshownLine(row),
    ),
    timeline(row, scale ?? fittedScale(row, Date.parse(now))),
    !view.at &&
      html(
        "div",
        { class: "buttons" },
        ...(buttons.length > 0 ? buttons : cancelButtons(status, store.role?.machine).slice(0, 1)),
      ),
  );
}

function period() {
  const day = (/** @type {number} */ time) => localTime(time).slice(0, 10);
  const [first, last] = [day(Date.parse(view.since) || 0), day((Date.parse(view.until) || Date.now()) - 1)];
  return first === last ? `Ended on ${first}` : `Ended from ${first} to ${last}`;
}

/**
 * It always has one height, so that what it offers moves no row.
 * @param {List} list
 * @param {Row[]} rows
 */
function toolbar({ matches, news, departed, loaded }, rows) {
  const count = selection.isAll ? matches : selection.tasks.size;
  const selectable = rows.filter((row) => row.selected.length > 0);
  const isAllShown = selectable.length > 0 && selectable.every((row) => selection.tasks.has(row.status.task));
  const about = view.since || view.until ? period() : SCOPES[chosenScope()].about;
  const failures = news.failures > 0 ? `, ${counted(news.failures, "failure")}` : "";
  const isStale = departed > 0 || rows.some((row) => row.lines.some((line) => line.is_gone));
  return html(
    "div",
    { class: "toolbar" },
    html(
      "span",
      {},
      !view.at && selectable.length + count > 0 && checkbox("selectShown", "Select the rows on this page", isAllShown),
    ),
    html(
      "span",
      { class: "about" },
      count > 0 ? html("b", {}, `${numeral(count)} selected`) : about,
      count > 0 &&
        !selection.isAll &&
        matches > count &&
        loaded === 1 &&
        button({ action: "selectAll" }, { class: "link" }, `Select all ${numeral(matches)} that match`),
    ),
    (news.all > 0 || isStale) &&
      button(
        { action: "release" },
        { class: news.failures > 0 ? "news bad" : "news", "aria-keyshortcuts": "n" },
        news.all > 0 ? `Show ${numeral(news.all)} new${failures}` : "Update the list",
      ),
    html(
      "div",
      { class: "buttons" },
      count > 0 &&
        button(
          { action: "many", verb: "ack" },
          { class: "primary", "aria-label": "Acknowledge the selection" },
          "Acknowledge…",
        ),
      count > 0 &&
        button({ action: "many", verb: "wake" }, { class: "quiet", "aria-label": "Wake for the selection" }, "Wake…"),
    ),
  );
}

/**
 * @param {List} list
 * @param {Row[]} rows
 */
function pager({ offset, limit, matches, departed, loaded }, rows) {
  /** @type {(words: string, to: number, isThere: boolean) => Element} */
  const turn = (words, to, isThere) =>
    link({ offset: String(to || "") }, { class: "quiet", "data-key": words, "aria-disabled": String(!isThere) }, words);
  // The next page is of the list as it is now, which the rows that have been dealt with have left.
  const staying = rows.length - departed;
  return html(
    "div",
    { class: "pager" },
    html(
      "span",
      {},
      `${numeral(offset + 1)}–${numeral(offset + rows.length)} of ${numeral(Math.max(matches, rows.length))}`,
    ),
    (offset > 0 || matches > limit) && turn("Previous", Math.max(0, offset - limit), offset > 0),
    (offset > 0 || matches > limit) && turn("Next", offset + staying, offset + rows.length < matches && loaded === 1),
  );
}

/** @type {(words: string, share: number) => Element} */
const progress = (words, share) =>
  html("p", { class: "empty" }, words, html("progress", { value: share, "aria-label": words }));

/** @param {Store} store */
const welcome = ({ exists, store, first_command: command }) =>
  html(
    "div",
    { class: "empty" },
    html("h2", {}, exists ? "No task has been recorded yet" : `There is no store at ${store} yet`),
    "Type this, and the task appears here:",
    html("code", {}, command),
  );

/**
 * @param {List} list
 * @param {Row[]} rows
 * @param {string} now
 * @param {Store} store
 */
function content(list, rows, now, store) {
  if (rows.length === 0) {
    if (list.loaded < 1) return [progress("Reading the log", list.loaded)];
    if (list.searched < 1) return [progress("Searching", list.searched)];
    if (list.totals.all === 0 && !view.at) return [welcome(store)];
    const isFiltered = list.totals[chosenScope()] > 0;
    return [
      html(
        "p",
        { class: "empty" },
        isFiltered
          ? `No task here matches the filters.${view.since || view.until ? ` One of them is: ${period()}.` : ""}`
          : SCOPES[chosenScope()].empty,
      ),
    ];
  }
  const minutes = Number.parseInt(view.span);
  const scale = minutes > 0 ? sharedScale(Date.parse(now), minutes) : null;
  return [
    toolbar(list, rows),
    scale && html("div", { class: "row heading" }, html("span"), html("span", { class: "what" }), axis(scale)),
    html("ul", {}, ...rows.map((row) => item(row, scale, now, store))),
    html("footer", {}, legend(), pager(list, rows)),
  ];
}

let drawRows = () => {};

/** Draws the same rows again. */
export const showSelection = () => drawRows();

/** @param {Store} store */
export function showMissingStore(store) {
  showScopes(Object.fromEntries(Object.keys(SCOPES).map((scope) => [scope, 0])));
  showTeams([]);
  show(byId("list"), welcome(store));
}

/**
 * @param {List} list
 * @param {boolean} isHeld
 * @param {string} now
 * @param {Store} store
 */
export function showList(list, isHeld, now, store) {
  const names = () => all("#list .name");
  const focusedRow = document.activeElement?.closest("#list li");
  const place = names().findIndex((name) => focusedRow?.contains(name));
  showScopes(list.totals);
  showTeams(list.teams);
  const rows = rowsFor(list, isHeld);
  drawRows = () => show(byId("list"), ...content(list, rows, now, store));
  drawRows();
  // The focused button is gone, so the focus goes to the task that now has its place.
  if (place >= 0 && document.activeElement === byId("list"))
    (names()[place] ?? names().at(-1))?.focus({ preventScroll: true });
}
