// Numbers, times and JSON as people read them, in the browser's time zone.

/** @param {number} count */
export const numeral = (count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${numeral(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * As in 2026-07-03 14:05:09.
 * @param {string | number} time
 */
export function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

// A quoted text, which is a user's, or a time in UTC as a history or a holdup has it.
const QUOTED_OR_TIME = /"(?:[^"\\]|\\.)*"|(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.\d+Z)?/g;

/**
 * A sentence of the server's, with its times in this zone.
 * @param {string} sentence
 */
export const inLocalTime = (sentence) =>
  sentence.replace(QUOTED_OR_TIME, (whole, date, time) =>
    date && Date.parse(`${date}T${time}Z`) ? localTime(`${date}T${time}Z`) : whole,
  );

/**
 * As in 40ms, 1.5s, 12s or 2.5h.
 * @param {number} seconds
 */
export function lasting(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  const [unit, size] = unitOf(seconds);
  return `${Number((seconds / size).toFixed(seconds < 10 * size ? 1 : 0))}${unit}`;
}

/** @type {(seconds: number) => [string, number]} */
const unitOf = (seconds) =>
  Object.entries({ d: 86_400, h: 3600, m: 60 }).find(([, size]) => seconds >= size) ?? ["s", 1];

/**
 * As in 12s or 3h, rounded down.
 * @param {string} from
 * @param {string} to
 */
export function between(from, to) {
  const seconds = Math.max(0, Date.parse(to) - Date.parse(from)) / 1000;
  const [unit, size] = unitOf(seconds);
  return `${Math.floor(seconds / size)}${unit}`;
}

/**
 * Lays out compact JSON a member to a line. Parsing it would respell its numbers.
 * @param {string} json
 */
export function indented(json) {
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), 10))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    if (/^[{[,]$/.test(token)) return token + newline();
    if (/^[}\]]$/.test(token)) return newline() + token;
    return token === ":" ? ": " : token;
  });
}
