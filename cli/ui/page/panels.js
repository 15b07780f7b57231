// The panels of one task and of one record.

/** @import { Holdup, Line, Row, Store, Task, WholeRecord } from "./api.js" */
/** @import { Child } from "./dom.js" */
import { button, byId, html, link, show } from "./dom.js";
import { cancelButtons, endingButtons, endingLine, origin, wakeError } from "./endings.js";
import { inOldOrder, isInUse } from "./steady.js";
import { fittedScale, runsOf, runWords, timeline } from "./timeline.js";
import { NO_EVENT_FILTERS, NO_TASK_FILTERS, view } from "./view.js";
import { counted, indented, inLocalTime, lasting, localTime, numeral } from "./words.js";

/** @type {Line[]} The open endings in the task's panel. */
let shownLines = [];

/** @param {Holdup} holdup */
export const holdupItem = ({ position, text, command }) =>
  html(
    "div",
    { class: "holdup" },
    (position === null ? "" : `@${position}: `) + inLocalTime(text),
    command && html("code", {}, command),
  );

/**
 * Text of any length. A long one scrolls, which the keyboard too can do.
 * @type {(text: string, kind?: string) => Element}
 */
export const textBlock = (text, kind) =>
  html("pre", { class: kind, dir: "auto", tabindex: (text.length > 200 || text.split("\n").length > 6) && 0 }, text);

/** @param {[string, Child][]} pairs Those with no value are left out. */
const facts = (pairs) =>
  html("dl", {}, ...pairs.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : [])));

/** @type {(heading: string, ...children: Child[]) => Element} */
const section = (heading, ...children) =>
  html("section", { "data-key": heading, "data-steady": true }, html("h3", {}, heading), ...children);

/**
 * @param {Line} line
 * @param {Row} row
 * @param {string} now
 */
function endingBlock(line, { status }, now) {
  const { position, state, pickup, reason, report, collector, duration, data, output } = line.ending;
  const open = line.is_open && !line.is_gone ? [position] : [];
  const buttons = view.at ? [] : endingButtons(status.task, [line], open, []);
  if (!view.at && !line.is_open && pickup === "acked" && state !== "running")
    buttons.push(button({ action: "reopen", endings: position }, { class: "quiet", "data-writes": true }, "Reopen"));
  const lastWords = Object.entries(output ?? {}).filter(([, text]) => text);
  return html(
    "li",
    { "data-key": position, "data-steady": true },
    endingLine(line, status, now, false),
    html("div", { class: "buttons" }, ...buttons),
    wakeError(line),
    reason && textBlock(reason, "prose"),
    facts([
      ["Ending", state !== "running" && state !== "expected" && `@${position}`],
      ["Took", duration !== null && lasting(duration)],
      ["Collector", collector],
      ["Report", report],
    ]),
    ...lastWords.flatMap(([name, text]) => [html("h4", {}, `Last words, in ${name}`), textBlock(text)]),
    data && html("h4", {}, "Data"),
    data && textBlock(indented(data)),
  );
}

/**
 * @param {Row} row
 * @param {string} now
 */
function endings(row, now) {
  const open = row.lines.filter((line) => line.is_open);
  const keyOf = (/** @type {Line} */ line) => line.ending.position;
  shownLines = isInUse("#task") && !view.at ? inOldOrder(shownLines, open, keyOf) : open;
  const others = row.lines.filter((line) => !shownLines.some((shown) => keyOf(shown) === keyOf(line)));
  const unshown = row.status.open_count - open.length;
  return [
    html("ul", { class: "endings" }, ...[...shownLines, ...others].map((line) => endingBlock(line, row, now))),
    unshown > 0 && html("p", { class: "faint" }, `and ${counted(unshown, "more open ending")}`),
  ];
}

/**
 * @param {Row} row
 * @param {string} now
 */
function ownTimeline(row, now) {
  const { marks } = row;
  const runs = runsOf(marks, Date.parse(now));
  return section(
    "Timeline",
    timeline(row, fittedScale(row, Date.parse(now))),
    html(
      "p",
      { class: "ends" },
      ...[marks[0], marks[marks.length - 1]].map(({ time }) => html("time", {}, localTime(time))),
    ),
    html("ul", { class: "faint" }, ...runs.slice(-10).map((run) => html("li", {}, runWords(run)))),
  );
}

/**
 * @param {Task} answer
 * @param {Store} store
 */
function taskParts({ task, holdups, when }, store) {
  if (!task) return [html("p", {}, when.is_past ? "The log had no such task then." : "The log has no such task.")];
  const { status } = task;
  const inGroup = { ...NO_TASK_FILTERS, tab: "", scope: "all", text: status.group, task: "" };
  const settled = status.open_count > 0 ? "It was owed a wake." : "Nothing is left to do.";
  return [
    html(
      "div",
      { "data-steady": true },
      status.title && html("p", { class: "headline", dir: "auto" }, status.title),
      facts([
        ["Directory", status.directory],
        ["Group", status.group && link(inGroup, { class: "link" }, status.group)],
        ["Pids", status.pids.join(", ")],
        ["Deadline", status.deadline && localTime(status.deadline)],
      ]),
      html("div", { class: "buttons" }, ...(view.at ? [] : cancelButtons(status, store.role?.machine))),
    ),
    ...endings(task, when.time),
    section("Why", ...(holdups.length > 0 ? holdups.map(holdupItem) : [html("div", { class: "holdup" }, settled)])),
    task.marks.length > 0 && ownTimeline(task, when.time),
  ];
}

/** @param {Task["history"][number]} line */
const step = ({ position, time, text }) =>
  html(
    "li",
    { "data-key": position },
    link({ record: String(position) }, { class: "link", title: "Read all of this record" }, `@${position}`),
    link({ at: String(position) }, { class: "link faint", title: "Move the page to this moment" }, localTime(time)),
    html("p", {}, inLocalTime(text)),
  );

/**
 * A panel opens at its top, and takes the focus.
 * @param {HTMLElement} panel
 * @param {string} key Empty if it is closed.
 * @param {() => Child[]} heading
 * @param {() => Child[]} body
 */
function showPanel(panel, key, heading, body) {
  const isNew = panel.dataset.shows !== key;
  panel.dataset.shows = key;
  panel.hidden = key === "";
  if (isNew) show(panel);
  if (key === "") return;
  const close = button({ action: "close" }, { class: "quiet" }, "Close");
  show(panel, html("div", { class: "title" }, ...heading(), close), ...body());
  if (!isNew) return;
  for (const scrolled of [panel, panel.parentElement]) scrolled?.scrollTo(0, 0);
  panel.focus({ preventScroll: true });
}

/**
 * @param {Task | Error | null} answer
 * @param {Store} store
 */
export function showTask(answer, store) {
  if (byId("task").dataset.shows !== view.task) shownLines = [];
  const task = answer instanceof Error ? null : answer;
  showPanel(
    byId("task"),
    answer ? view.task : "",
    () => [html("h2", {}, html("bdi", {}, view.task)), task?.task && origin(task.task.status)],
    () =>
      task
        ? [
            ...taskParts(task, store),
            task.history.length > 0 && section("History", html("ol", { class: "history" }, ...task.history.map(step))),
          ]
        : [html("p", {}, answer instanceof Error && answer.message)],
  );
}

/**
 * @param {WholeRecord} record
 * @param {Store} store
 */
function recordParts({ event: { stream, version, type, recorded }, line, texts, is_of_task: isOfTask }, store) {
  /** @type {(filter: Record<string, string>, words: string) => Child} */
  const toEvents = (filter, words) =>
    store.tasks_only
      ? words
      : link({ ...NO_EVENT_FILTERS, ...filter, tab: "events", task: "", record: "" }, { class: "link" }, words);
  return [
    facts([
      ["Stream", toEvents({ stream }, stream)],
      ["Version", numeral(version)],
      ["Type", toEvents({ type }, type)],
      ["Recorded", localTime(recorded)],
      ["Task", isOfTask && link({ tab: "", task: stream, record: "" }, { class: "link" }, stream)],
    ]),
    ...texts.map((text) => textBlock(text, "prose")),
    html("h3", {}, "JSON"),
    html("pre", { class: "json" }, indented(line)),
  ];
}

/**
 * @param {WholeRecord | Error | null} record
 * @param {Store} store
 */
export function showRecord(record, store) {
  showPanel(
    byId("record"),
    record ? view.record : "",
    () => [html("h2", {}, `Record ${view.record}`)],
    () => (record instanceof Error ? [html("p", {}, record.message)] : record ? recordParts(record, store) : []),
  );
}
