// The figures of `stats`, drawn. Each has its numbers in words, and each number leads to its tasks.

/** @import { Charts, Durations, EndState, StatsRow } from "./api.js" */
/** @import { Child } from "./dom.js" */
import { byId, html, link, show, svg } from "./dom.js";
import { NO_TASK_FILTERS, NO_TEAM, view } from "./view.js";
import { lasting, localTime, numeral } from "./words.js";

const TEAMS_DRAWN = 30;
const HEIGHT = 180;

/** @type {Record<EndState, string>} From the bottom of a column up, each with the strokes of its pattern. */
const PATTERNS = {
  failed: "M0 1h6M0 3h6M0 5h6M0 0h6M0 2h6M0 4h6M0 6h6",
  died: "M0 0l6 6M6 0L0 6",
  blocked: "M-1 1l2-2M0 6l6-6M5 7l2-2",
  escalated: "M2 3h2",
  cancelled: "M0 3h6",
  unknown: "M3 0v6",
  done: "",
};
const STATES = /** @type {EndState[]} */ (Object.keys(PATTERNS));

/**
 * The start of each day of the period in this zone, and then the end of the last.
 * @param {string} now
 */
export function daysUpTo(now) {
  const count = Math.min(Math.max(Number.parseInt(view.days) || 14, 1), 366);
  const today = new Date(now);
  return Array.from({ length: count + 1 }, (_, index) =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() + 1 - count + index).toISOString(),
  );
}

/** @param {Record<string, string>} filters */
const toTasks = (filters) => ({ ...NO_TASK_FILTERS, tab: "", task: "", scope: "all", ...filters });

/** @param {EndState} state */
const pattern = (state) =>
  svg(
    "pattern",
    { id: `pattern-${state}`, class: state, width: 6, height: 6, patternUnits: "userSpaceOnUse" },
    svg("rect", { width: 6, height: 6 }),
    svg("path", { d: PATTERNS[state] || "M0 0" }),
  );

/** @type {(state: EndState, attributes: import("./dom.js").Attributes, ...children: Child[]) => Element} */
const patch = (state, attributes, ...children) =>
  svg("rect", { class: `patch ${state}`, fill: `url(#pattern-${state})`, ...attributes }, ...children);

/** @type {(heading: string, about: string, ...children: Child[]) => Element} */
const figure = (heading, about, ...children) =>
  html(
    "section",
    { class: "card", "data-key": heading, "aria-label": heading },
    html("h2", {}, heading),
    html("p", { class: "faint" }, about),
    ...children,
  );

/** @type {(headings: string[], rows: Child[][]) => Element} */
const table = (headings, rows) =>
  html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html(
      "tbody",
      {},
      ...rows.map(([name, ...cells]) =>
        html("tr", {}, html("th", { scope: "row" }, name), ...cells.map((cell) => html("td", {}, cell))),
      ),
    ),
  );

/**
 * @param {StatsRow[]} rows
 * @param {string[]} days
 */
function endingsByDay(rows, days) {
  const count = days.length - 1;
  const most = Math.max(...rows.map((row) => row.endings));
  const states = STATES.filter((state) => rows.some((row) => row[state] > 0));
  const nameOf = (/** @type {number} */ day) => localTime(days[day]).slice(0, 10);
  /** @type {(day: number, state?: string) => Record<string, string>} */
  const tasksOf = (day, state = "") => toTasks({ since: days[day], until: days[day + 1], state });
  const xOf = (/** @type {number} */ day) => `${(100 * day) / count}%`;

  const column = (/** @type {StatsRow} */ row) => {
    const day = Number(row.key);
    let top = HEIGHT;
    const patches = states
      .filter((state) => row[state] > 0)
      .map((state) => {
        const height = Math.max(3, ((HEIGHT - 30) * row[state]) / most);
        top -= height;
        const to = JSON.stringify(tasksOf(day, state));
        const box = { x: xOf(day + 0.12), width: xOf(0.76), y: top, height, "data-action": "go", "data-to": to };
        return patch(state, box, svg("title", {}, `${nameOf(day)}: ${numeral(row[state])} ${state}`));
      });
    const hasRoom = count <= 14 || row.endings === most;
    const total = row.endings.toLocaleString("en", { notation: "compact" });
    return svg("g", {}, ...patches, hasRoom && svg("text", { x: xOf(day + 0.5), y: top - 4 }, total));
  };
  const step = Math.ceil(count / 7);
  const labels = days
    .slice(0, -1)
    .map(
      (_, day) =>
        (count - 1 - day) % step === 0 && svg("text", { x: xOf(day + 0.5), y: HEIGHT + 16 }, nameOf(day).slice(5)),
    );
  const cells = (/** @type {StatsRow} */ row) => {
    const day = Number(row.key);
    const cell = (/** @type {EndState} */ state) =>
      row[state] > 0
        ? link(
            tasksOf(day, state),
            { class: "link", "aria-label": `${numeral(row[state])} ${state} on ${nameOf(day)}` },
            numeral(row[state]),
          )
        : "0";
    return [link(tasksOf(day), { class: "link" }, nameOf(day)), ...states.map(cell)];
  };
  return figure(
    "Endings a day",
    "By state. A part of a column leads to its tasks.",
    svg(
      "svg",
      { class: "columns", role: "img", "aria-label": "The numbers are in the table below" },
      svg("defs", {}, ...states.map(pattern)),
      svg("line", { class: "tick", x1: 0, x2: "100%", y1: HEIGHT, y2: HEIGHT }),
      ...rows.map(column),
      ...labels,
    ),
    html(
      "div",
      { class: "legend" },
      ...states.map((state) =>
        html("span", {}, svg("svg", { "aria-hidden": "true" }, patch(state, { width: 14, height: 14 })), state),
      ),
    ),
    html(
      "details",
      {},
      html("summary", {}, "As a table"),
      html(
        "div",
        { class: "scrolls" },
        table(["Day", ...states], [...rows].sort((one, other) => Number(other.key) - Number(one.key)).map(cells)),
      ),
    ),
  );
}

/**
 * A bar to `share`, and a thin line on to `reach`.
 * @type {(share: number, reach: number, tone: string) => Element}
 */
const meter = (share, reach, tone) =>
  svg(
    "svg",
    { class: `meter ${tone}`, "aria-hidden": "true" },
    svg("line", { x1: 0, x2: `${100 * reach}%`, y1: 7, y2: 7 }),
    reach > share && svg("line", { x1: `${100 * reach}%`, x2: `${100 * reach}%`, y1: 2, y2: 12 }),
    svg("rect", { width: `${100 * share}%`, y: 1, height: 12, rx: 2 }),
  );

/**
 * @param {StatsRow[]} all
 * @param {string[]} days
 */
function byTeam(all, days) {
  const teams = [...all].sort((one, other) => other.endings - one.endings).slice(0, TEAMS_DRAWN);
  const some =
    all.length > teams.length
      ? ` These are the ${TEAMS_DRAWN} teams with the most endings, of ${numeral(all.length)}.`
      : "";
  /** @type {(row: StatsRow, state?: string) => Record<string, string>} */
  const tasksOf = (row, state = "") =>
    toTasks({ team: row.key || NO_TEAM, since: days[0], until: days[days.length - 1], state });
  const name = (/** @type {StatsRow} */ row) =>
    link(tasksOf(row), { class: "link" }, html("bdi", {}, row.key || "No team"));
  const nothing = () => html("p", { class: "empty" }, "None in this period.");

  const rate = (/** @type {StatsRow} */ row) => {
    const bad = STATES.filter((state) => row[state] > 0 && !["done", "cancelled", "unknown"].includes(state));
    const links = bad.map((state) => link(tasksOf(row, state), { class: "link" }, `${numeral(row[state])} ${state}`));
    const share = row.failure_rate ?? 0;
    const drawing = html("div", { class: "causes" }, meter(share, share, "failed"), ...links);
    return [name(row), drawing, `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`, numeral(row.endings)];
  };
  const rated = teams
    .filter((row) => row.failure_rate !== null)
    .sort((one, other) => Number(other.failure_rate) - Number(one.failure_rate));

  /** @type {(heading: string, about: string, figureOf: (row: StatsRow) => Durations | null) => Element} */
  const durations = (heading, about, figureOf) => {
    const rows = teams.flatMap((row) => {
      const times = figureOf(row);
      return times ? [{ row, ...times }] : [];
    });
    const most = Math.max(...rows.map(({ p95 }) => p95), 0.001);
    const cells = rows
      .sort((one, other) => other.median - one.median)
      .map(({ row, median, p95 }) => [
        name(row),
        meter(median / most, p95 / most, "running"),
        lasting(median),
        lasting(p95),
      ]);
    return figure(
      heading,
      about + some,
      rows.length > 0 ? table(["Team", "Median, on to p95", "Median", "p95"], cells) : nothing(),
    );
  };
  return [
    figure(
      "Failure rate",
      `The share of endings that are not done, leaving out cancelled and unknown ones.${some}`,
      rated.length > 0 ? table(["Team", "Not done", "Rate", "Endings"], rated.map(rate)) : nothing(),
    ),
    durations("Duration", "From a start to its ending.", (row) => row.duration),
    durations("Time to a wake", "From an ending until its wake was sent.", (row) => row.to_wake),
    durations("Time to an acknowledgement", "From an ending until it was acknowledged.", (row) => row.to_ack),
  ];
}

/**
 * @param {Charts | Error | null} charts Null while they are first counted.
 * @param {string[]} days
 */
export function showCharts(charts, days) {
  const note = (/** @type {Child[]} */ ...words) => show(byId("figures"), html("p", { class: "card empty" }, ...words));
  if (!charts) return note("Counting", html("progress", { "aria-label": "Counting" }));
  if (charts instanceof Error) return note(charts.message);
  if (charts.days.length === 0) return note("No task ended in this period.");
  show(byId("figures"), endingsByDay(charts.days, days), ...byTeam(charts.teams, days));
}
