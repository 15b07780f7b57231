// The log itself: a page of records, newest first, and the names of its streams and types.

/** @import { EventRow, Events, Names } from "./api.js" */
import { button, byId, html, link, show } from "./dom.js";
import { isInUse } from "./steady.js";
import { NO_EVENT_FILTERS, view } from "./view.js";
import { localTime, numeral } from "./words.js";

/** @type {{ filters: string, events: Events } | null} */
let shown = null;

/** Lets the next update move the rows. */
export const releaseEvents = () => (shown = null);

export function eventParameters() {
  const { stream, prefix, query, before, after, at } = view;
  const [type, tag] = [view.type, view.tag].map((words) => words.trim().split(/\s+/));
  return { stream, prefix, type, tag, query: query.trim(), before: before.replace(/[\s,]/g, ""), after, at };
}

/** @param {EventRow} event */
const item = ({ position, stream, version, type, recorded, preview }) =>
  html(
    "li",
    { class: "event", "data-key": position, "aria-current": String(position) === view.record && "true" },
    link({ record: String(position) }, { class: "name", "aria-label": `Record ${position}` }, String(position)),
    html("bdi", { class: "type" }, type),
    html("span", { class: "stream" }, html("bdi", {}, stream), html("span", { class: "faint" }, ` v${version}`)),
    html("time", { datetime: recorded }, localTime(recorded)),
    html("bdi", { class: "preview" }, preview),
  );

/**
 * @param {Events} events
 * @param {boolean} hasNews
 */
function toolbar({ rows, has_older: hasOlder, has_newer: hasNewer }, hasNews) {
  /** @type {(words: string, to: Record<string, string>, isThere: boolean) => Element} */
  const turn = (words, to, isThere) =>
    link(
      { before: "", after: "", ...to },
      { class: "quiet", "data-key": words, "aria-disabled": String(!isThere) },
      words,
    );
  const isFollowing = !view.before && !view.after && !view.at;
  const newest = rows[0]?.position ?? Number(view.before) - 1;
  return html(
    "div",
    { class: "toolbar" },
    html("span", { class: "about" }, isFollowing ? "Following, newest first" : "Newest first"),
    hasNews && button({ action: "release" }, { class: "news", "aria-keyshortcuts": "n" }, "Show new events"),
    html(
      "div",
      { class: "pager" },
      turn("Newest", {}, Boolean(view.before || view.after)),
      turn("Newer", { after: String(newest) }, hasNewer),
      turn("Older", { before: String(rows.at(-1)?.position) }, hasOlder),
      turn("Oldest", { after: "0" }, hasOlder),
    ),
  );
}

/** @param {Events | Error} answer */
export function showEvents(answer) {
  if (answer instanceof Error) {
    shown = null;
    return show(byId("records"), html("p", { class: "empty warning" }, answer.message));
  }
  const filters = JSON.stringify(eventParameters());
  const isHeld = shown?.filters === filters && shown.events.rows.length > 0 && isInUse("#records li, #record");
  const hasNews = isHeld && shown?.events.rows[0].position !== answer.rows[0]?.position;
  if (!shown || !hasNews) shown = { filters, events: answer };
  const { rows } = shown.events;
  const empty =
    answer.when.head === 0 ? "The log is empty. To add an event: donelog emit TYPE STREAM" : "No event matches.";
  show(
    byId("records"),
    toolbar(shown.events, hasNews),
    rows.length > 0 ? html("ul", {}, ...rows.map(item)) : html("p", { class: "empty" }, empty),
  );
}

/**
 * @param {"stream" | "type"} kind
 * @param {[string, number][]} rows Each name, with its count of records.
 * @param {number} limit
 */
function nameList(kind, rows, limit) {
  const page = rows.slice(0, limit);
  const after = /** @type {const} */ (`after_${kind}`);
  const entry = (/** @type {[string, number]} */ [name, count]) =>
    html(
      "li",
      { "data-key": name },
      link(
        { ...NO_EVENT_FILTERS, [kind]: kind === "type" ? name.replace(/[\\*?[]/g, "\\$&").replace(/\s/g, "?") : name },
        { class: "link" },
        html("bdi", {}, name),
      ),
      html("span", { class: "faint" }, numeral(count)),
    );
  return html(
    "section",
    { "data-key": kind, "data-steady": true },
    html("h2", {}, kind === "type" ? "Types" : "Streams"),
    page.length > 0 ? html("ul", {}, ...page.map(entry)) : html("p", { class: "faint" }, "None."),
    view[after] && link({ [after]: "" }, { class: "quiet", "data-key": "first" }, `First ${kind}s`),
    rows.length > limit &&
      link({ [after]: page[limit - 1][0] }, { class: "quiet", "data-key": "more" }, `More ${kind}s`),
  );
}

/** @param {Names | Error} names */
export function showNames(names) {
  if (names instanceof Error) return show(byId("name-lists"), html("p", { class: "faint" }, names.message));
  const key = JSON.stringify([view.names, view.after_stream, view.after_type]);
  if (byId("name-lists").dataset.shows === key && isInUse("#name-lists")) return;
  byId("name-lists").dataset.shows = key;
  show(
    byId("name-lists"),
    nameList(
      "type",
      names.types.map((row) => [row.type, row.count]),
      names.limit,
    ),
    nameList(
      "stream",
      names.streams.map((row) => [row.stream, row.version]),
      names.limit,
    ),
  );
}
