// Draws a task's attempts as bars, with marks for its endings, wakes and acknowledgements.

/** @import { Mark, Row } from "./api.js" */
import { html, svg } from "./dom.js";
import { lasting, localTime } from "./words.js";

/** @typedef {{ from: number, now: number, ticks: number[], percentOf: (time: number) => number }} Scale */
/** @typedef {{ attempt: number, from: number, to: number, state: string }} Run */

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const STEPS = [2, 5, 15, 30, 60, 120, 180, 360, 720, 1440, 2880].map((minutes) => minutes * MINUTE);

// Each differs in shape, and not only in colour. Wakes sit above the bar and acknowledgements below it, since all
// may fall in one second.
const CIRCLE = "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0";
const TRIANGLE = "M-4.5-15h9L0-7.5z";
/** @type {Record<string, { words: string, path: string, y?: number }>} */
const SHAPES = {
  done: { words: "done", path: CIRCLE },
  failed: { words: "failed", path: "M-4.5-4.5h9v9h-9z" },
  died: { words: "died", path: "M-4.5-4.5l9 9m0-9l-9 9" },
  blocked: { words: "blocked", path: "M-4.5-5.5h3v11h-3zm6 0h3v11h-3z" },
  escalated: { words: "escalated", path: "M0-6 5.5 4.5h-11z" },
  cancelled: { words: "cancelled", path: `${CIRCLE}M-3 3 3-3` },
  unknown: { words: "unknown", path: "M-4-4h8v8h-8z" },
  alert: { words: "alert", path: "M0-5.5 5.5 0 0 5.5-5.5 0z" },
  wake_sent: { words: "wake sent", path: TRIANGLE, y: -11 },
  wake_failed: { words: "wake failed", path: "M0-16v4.5m0 3.2v.1", y: -12 },
  wake_uncertain: { words: "wake uncertain", path: TRIANGLE, y: -11 },
  acked: { words: "acknowledged", path: "M-4 11l3 3 5.5-6", y: 11 },
};

/** @param {Mark} mark */
const shapeName = ({ kind, state }) => (kind === "ended" ? state : kind === "quarantined" ? "unknown" : kind);

/** @param {string} name */
const shape = (name) => svg("path", { class: `mark ${name}`, d: SHAPES[name].path });

/**
 * @param {Mark[]} marks
 * @param {number} now
 * @returns {Run[]}
 */
export function runsOf(marks, now) {
  return marks
    .filter((mark) => mark.kind === "started")
    .map(({ attempt, time }) => {
      const ending = marks.filter((mark) => mark.kind === "ended" && mark.attempt === attempt).at(-1);
      // One that never ended is drawn up to the next, which would hide it.
      const end = ending ?? marks.find((mark) => mark.kind === "started" && mark.attempt > attempt);
      return {
        attempt,
        from: Date.parse(time),
        to: end ? Date.parse(end.time) : now,
        state: ending?.state ?? "running",
      };
    });
}

/**
 * A task's own scale. Attempts keep their proportions, long waits between them are drawn short, and marks that
 * follow each other closely are set apart.
 * @param {Row} row
 * @param {number} now
 * @returns {Scale}
 */
export function fittedScale({ marks }, now) {
  const runs = runsOf(marks, now);
  const times = [...new Set([...marks.map((mark) => Date.parse(mark.time)), ...runs.map((run) => run.to)])];
  times.sort((one, other) => one - other);
  const worked = runs.reduce((sum, run) => sum + Math.max(0, run.to - run.from), 0) || 1000;
  const ends = [0];
  for (let step = 1; step < times.length; step++) {
    const [from, to] = [times[step - 1], times[step]];
    const isWorking = runs.some((run) => run.from <= from && to <= run.to);
    ends.push(ends[step - 1] + Math.max(isWorking ? to - from : Math.min(to - from, worked / 6), worked / 12));
  }
  // An ending with no start takes little room, or its row would look like one of long work.
  const whole = Math.max(ends[ends.length - 1], runs.length > 0 ? 1 : worked);
  return { from: times[0], now, ticks: [], percentOf: (time) => (100 * (ends[times.indexOf(time)] ?? whole)) / whole };
}

/**
 * The last so many minutes, for all rows alike.
 * @param {number} now
 * @param {number} minutes
 * @returns {Scale}
 */
export function sharedScale(now, minutes) {
  const span = Math.min(minutes * MINUTE, 7 * DAY);
  const from = now - span;
  const step = STEPS.find((each) => span / each <= 5) ?? DAY;
  const zone = new Date(now).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let tick = Math.ceil((from - zone) / step) * step + zone; tick <= now; tick += step) ticks.push(tick);
  return { from, now, ticks, percentOf: (time) => Math.min(100, Math.max(0, (100 * (time - from)) / span)) };
}

/** @type {(scale: Scale, time: number) => string} */
const xOf = (scale, time) => `${scale.percentOf(time).toFixed(1)}%`;

/** @param {Scale} scale */
export function axis(scale) {
  /** @param {string} time */
  const label = (time) =>
    time.endsWith("00:00:00") || scale.now - scale.from > 2 * DAY ? time.slice(5, 10) : time.slice(11, 16);
  const labels = scale.ticks.map((tick) => svg("text", { x: xOf(scale, tick), y: 12 }, label(localTime(tick))));
  return svg("svg", { class: "axis", "aria-hidden": "true" }, ...labels);
}

/** @param {Run} run */
export const runWords = ({ attempt, from, to, state }) =>
  `Attempt ${attempt}: ${state === "running" ? "running for" : `${state} after`} ${lasting(Math.max(0, to - from) / 1000)}`;

/**
 * @param {Scale} scale
 * @param {Run} run
 */
function bar(scale, run) {
  const width = `${Math.max(scale.percentOf(run.to) - scale.percentOf(run.from), 0.5).toFixed(1)}%`;
  const box = { class: `bar ${run.state}`, x: xOf(scale, run.from), width, y: 14, height: 8, rx: 2 };
  return svg("rect", box, svg("title", {}, runWords(run)));
}

/** @param {Mark} mark */
const describe = (mark) =>
  `${mark.attempt ? `attempt ${mark.attempt} ` : ""}${SHAPES[shapeName(mark)].words} at ${localTime(mark.time)}`;

/**
 * @param {Row} row
 * @param {Scale} scale
 */
export function timeline({ marks }, scale) {
  const points = marks.filter((mark) => mark.kind !== "started");
  const runs = runsOf(marks, scale.now);
  const [first, last] = [marks[0], marks.at(-1)].map((mark) => mark && xOf(scale, Date.parse(mark.time)));
  return svg(
    "svg",
    {
      class: "timeline",
      role: "img",
      "aria-label": `Timeline: ${points.slice(-5).map(describe).join(", ") || "no ending"}`,
    },
    ...scale.ticks.map((tick) =>
      svg("line", { class: "tick", x1: xOf(scale, tick), x2: xOf(scale, tick), y1: 0, y2: 36 }),
    ),
    first && svg("line", { class: "pause", x1: first, x2: last, y1: 18, y2: 18 }),
    ...runs.map((run) => run.to >= scale.from && bar(scale, run)),
    // With no axis, this gives the scale.
    scale.ticks.length === 0 &&
      runs.length > 0 &&
      svg("text", { x: xOf(scale, runs[0].from), y: 10 }, lasting(Math.max(0, runs[0].to - runs[0].from) / 1000)),
    ...points
      .filter((mark) => Date.parse(mark.time) >= scale.from)
      .map((mark) =>
        svg(
          "svg",
          { x: xOf(scale, Date.parse(mark.time)), y: 18 },
          svg("title", {}, describe(mark)),
          shape(shapeName(mark)),
        ),
      ),
  );
}

export function legend() {
  const items = Object.entries(SHAPES).map(([name, { words, y = 0 }]) =>
    html("span", {}, svg("svg", { viewBox: `-7 ${y - 7} 14 14` }, shape(name)), words),
  );
  return html("div", { class: "legend", "aria-hidden": "true" }, ...items);
}
