// A task's state and open endings, and the buttons that act on them. The list and the task's panel share them.

/** @import { Row } from "./api.js" */
import { button, html } from "./dom.js";
import { between, counted, localTime } from "./words.js";

/**
 * @param {Omit<import("./api.js").Ending, "report"> & { report?: string | null }} ending
 * @param {string} state
 * @param {Row["status"]} status
 * @param {string} now
 */
function line({ attempt, reason, report, position, time, pickup, machine }, state, status, now) {
  return html(
    "div",
    { class: "ending", "data-key": position },
    html("span", { class: `state ${state}` }, state),
    html("bdi", { class: "reason", title: reason || null }, reason),
    report && html("bdi", { class: "report" }, `Report: ${report}`),
    attempt !== status.attempt && html("span", { class: "faint" }, `attempt ${attempt}`),
    machine && machine !== status.machine && html("bdi", { class: "faint" }, `on ${machine}`),
    state !== "running" && pickup !== "none" && html("span", { class: `pickup ${pickup}` }, pickup),
    html("time", { datetime: time, title: `${localTime(time)}, position ${position}` }, between(time, now)),
  );
}

/**
 * @param {Row} row
 * @param {string} now
 */
export function endings({ status, later }, now) {
  // The pickup state of a task is that of its open endings, which have their own lines.
  const own = { ...status, pickup: status.open.length > 0 ? "none" : status.pickup };
  const isListed = status.open.some((ending) => ending.position === status.position);
  return html(
    "div",
    { class: "endings" },
    ...status.open.map((ending) => line(ending, ending.alert ?? ending.state, status, now)),
    later > 0 && html("div", { class: "faint" }, `and ${counted(later, "later open ending")}`),
    !isListed && later === 0 && line(own, status.state, status, now),
  );
}

/** @param {Row} row */
export function buttons({ status: { task, open } }) {
  const shown = open.map((ending) => ending.position);
  const wake = open.some((ending) => ending.pickup === "parked") ? "Retry" : "Wake";
  return html(
    "div",
    { class: "buttons" },
    shown.length > 0 &&
      button(
        { action: "ack", task, endings: shown.join(" ") },
        { "aria-label": `Acknowledge ${task}`, title: "Acknowledge the endings that are shown" },
        "Acknowledge",
      ),
    shown.length > 0 &&
      button(
        { action: "wake", task },
        { class: "quiet", "aria-label": `${wake} ${task}`, title: "Make it owed a wake again" },
        wake,
      ),
  );
}

/** @param {Row} row */
export function origin({ status: { team, machine, attempt } }) {
  const parts = [team, machine && `on ${machine}`, attempt > 1 ? `attempt ${attempt}` : ""].filter(Boolean);
  return html("span", { class: "faint origin" }, ...parts.map((part) => html("bdi", {}, part)));
}
