// The rows of tasks that are on the screen. While the operator is at work on them they are held: the server is asked
// for the list as of their position, no row comes or goes, and an ending that has been closed keeps its line.

/** @import { List, Row } from "./api.js" */
import { isAsking } from "./notice.js";
import { isInUse } from "./steady.js";
import { NO_TEAM, view } from "./view.js";

/** @type {{ filters: string, position: number, rows: Row[] } | null} */
let shown = null;

export const selection = { tasks: /** @type {Set<string>} */ (new Set()), isAll: false };

/** @type {Map<number, number[]>} Each ending that this page has acknowledged, with those that the same click took. */
export const acknowledgedHere = new Map();

export const shownRows = () => shown?.rows ?? [];

export function deselect() {
  selection.tasks.clear();
  selection.isAll = false;
}

/** Lets the next update move the rows. */
export function releaseList() {
  shown = null;
  deselect();
}

function filters() {
  const { scope, state, team, text, since, until, offset, at } = view;
  return { scope, state, text, since, until, offset, at, ...(team === NO_TEAM ? { no_team: "true" } : { team }) };
}

/** @returns {Record<string, string>} */
export function listParameters() {
  if (shown?.filters !== JSON.stringify(filters())) releaseList();
  const isBusy = isInUse("#list, aside, #notice") || selection.tasks.size > 0 || isAsking();
  return { ...filters(), held: shown && isBusy && !view.at ? String(shown.position) : "" };
}

/**
 * It has as many lines of text as before, and so the same height.
 * @param {Row} old
 * @param {Row} fresh
 * @returns {Row}
 */
function updated(old, fresh) {
  const open = new Set(fresh.selected);
  const isOpen = (/** @type {number} */ position) => open.has(position) && !acknowledgedHere.has(position);
  const lines = old.lines.map((line) => {
    const { position } = line.ending;
    if (line.is_selected && !isOpen(position)) return { ...line, is_gone: true };
    const now = fresh.lines.find((each) => each.ending.position === position);
    const error = line.wake_error && (now?.wake_error || "it has moved on since it failed");
    if (now) return { ...now, is_selected: line.is_selected, wake_error: error };
    // An attempt that was running has ended, or another has begun.
    if (position !== old.status.position || line.is_open) return line;
    return { ...line, ending: { ...line.ending, state: fresh.status.state, reason: "", time: fresh.status.time } };
  });
  return {
    ...old,
    first: old.first ?? old,
    lines,
    marks: fresh.marks,
    selected: old.selected.filter(isOpen),
    failures: old.failures.filter(isOpen),
  };
}

/**
 * The rows to draw for an answer.
 * @param {List} list
 * @param {boolean} isHeld
 */
export function rowsFor(list, isHeld) {
  if (shown && isHeld) {
    const fresh = new Map(list.rows.map((row) => [row.status.task, row]));
    shown.rows = shown.rows.map((row) => updated(row, fresh.get(row.status.task) ?? row));
  } else {
    const { rows, when } = list;
    shown = rows.length > 0 ? { filters: JSON.stringify(filters()), position: when.position, rows } : null;
  }
  return shownRows();
}
