// An ending in a line, and the buttons that act on endings. The list and the task's panel share them.

/** @import { Line, Status } from "./api.js" */
import { button, html } from "./dom.js";
import { acknowledgedHere } from "./held.js";
import { between, localTime, numeral } from "./words.js";

/** @type {Record<string, string>} */
const ALERTS = {
  question: "waits for input",
  turn_ended: "finished a turn",
  api_error: "API error",
  idle: "silent",
  not_started: "not started",
};

/** @type {Record<string, string>} */
const PICKUPS = {
  owed: "wake owed",
  built: "wake going out",
  sent: "wake sent",
  uncertain: "wake uncertain",
  parked: "wake parked",
  pending: "awaits proof",
  held: "no wake",
  acked: "acknowledged",
};

/** @param {Line} line */
function pickupWords({ ending: { state, pickup, position, waits_for_group: waits }, is_gone: isGone }) {
  if (isGone) return acknowledgedHere.has(position) ? "acknowledged" : "closed";
  if (pickup === "none") return state !== "running" && state !== "expected" && "closed";
  return waits ? "waits for its group" : (PICKUPS[pickup] ?? pickup);
}

/**
 * @param {Line} line
 * @param {Status} status
 * @param {string} now
 * @param {boolean} hasReason
 */
export function endingLine(line, status, now, hasReason) {
  const { attempt, state, alert, reason, position, time, pickup, machine, escalated, reopened } = line.ending;
  const pickupText = pickupWords(line);
  return html(
    "div",
    { class: `ending${line.is_gone ? " gone" : ""}`, "data-key": position },
    html("span", { class: `state ${alert ?? state}` }, alert ? (ALERTS[alert] ?? alert) : state),
    html("bdi", { class: "reason", title: hasReason && reason }, hasReason && reason),
    line.is_open && !line.is_selected && html("span", { class: "left-out" }, "not in filter"),
    reopened && html("span", { class: "faint" }, "reopened"),
    escalated.length > 0 && html("bdi", { class: "faint" }, `escalated to ${escalated.join(", ")}`),
    attempt !== status.attempt && html("span", { class: "faint" }, `attempt ${attempt}`),
    machine && machine !== status.machine && html("bdi", { class: "faint" }, `on ${machine}`),
    pickupText && html("span", { class: `pickup ${line.is_gone ? "" : pickup}` }, pickupText),
    html("time", { datetime: time, title: `${localTime(time)}, position ${position}` }, between(time, now)),
  );
}

/** @param {Line} line */
export const wakeError = ({ ending: { collector }, wake_error: error }) =>
  error &&
  html(
    "p",
    { class: "wake-error", title: error },
    `Its wake${collector && collector !== "pickup" ? ` to ${collector}` : ""}: ${error}`,
  );

/**
 * Each button keeps its element, and so the focus, once it has done its work.
 * @param {string} task
 * @param {Line[]} lines
 * @param {number[]} open The endings to act on, of which some may have no line.
 * @param {number[]} failures Those of them that are not done.
 */
export function endingButtons(task, lines, open, failures) {
  const shown = lines.filter((line) => line.is_selected).map((line) => line.ending.position);
  if (shown.length === 0) return [];
  if (open.length === 0) {
    const own = shown.flatMap((position) => acknowledgedHere.get(position) ?? []);
    const word = own.length > 0 ? "Acknowledged" : "Closed";
    return [
      button(
        { action: "say", words: `${task} is ${word.toLowerCase()} already.` },
        { class: "spent", "data-key": "ack", "aria-label": `${word} ${task}` },
        word,
      ),
      own.length > 0 &&
        button(
          { action: "reopen", endings: [...new Set(own)].join(" ") },
          { class: "quiet", "data-writes": true, "aria-label": `Undo ${task}` },
          "Undo",
        ),
    ];
  }
  const endings = open.join(" ");
  const unshown = failures.some((position) => !shown.includes(position)) ? "true" : "";
  const words = open.length > 1 ? `Acknowledge ${numeral(open.length)}` : "Acknowledge";
  return [
    button(
      { action: "ack", task, endings, failures: failures.length, unshown },
      { "data-key": "ack", "data-writes": true, "aria-label": `${words}: ${task}` },
      words,
    ),
    button(
      { action: "wake", task, endings },
      {
        class: "quiet",
        "data-key": "wake",
        "data-writes": true,
        "aria-label": `Wake for ${task}`,
        title: "Send the collector another wake. The task is not run again",
      },
      "Wake",
    ),
  ];
}

/**
 * @param {Status} status
 * @param {string | undefined} ownMachine
 */
export function cancelButtons({ task, state, attempt, machine, earlier }, ownMachine) {
  const live = [...(state === "running" || state === "expected" ? [{ attempt, machine }] : []), ...earlier];
  return live.map((run) => {
    const words = run.attempt === attempt ? "Cancel" : `Cancel attempt ${run.attempt}`;
    const elsewhere = run.machine && run.machine !== ownMachine ? run.machine : "";
    return button(
      { action: "cancel", task, attempt: run.attempt, elsewhere },
      { class: "quiet", "aria-label": `${words}: ${task}` },
      `${words}…`,
    );
  });
}

/** @param {Status} status */
export function origin({ team, group, machine, attempt }) {
  const parts = [team, group && `group ${group}`, machine && `on ${machine}`, attempt > 1 ? `attempt ${attempt}` : ""];
  return html("span", { class: "faint origin" }, ...parts.map((part) => part && html("bdi", {}, part)));
}
