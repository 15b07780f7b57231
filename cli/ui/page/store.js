// The panels about the store as a whole: the runner and the subscribers.

/** @import { Failure, Parked, Role, Store, Subscriber } from "./api.js" */
import { button, byId, html, link, show } from "./dom.js";
import { holdupItem, textBlock } from "./panels.js";
import { inOldOrder, isInUse } from "./steady.js";
import { view } from "./view.js";
import { between, counted, localTime, numeral } from "./words.js";

/** @param {string} words */
const title = (words) =>
  html("div", { class: "title" }, html("h2", {}, words), view.at && html("span", { class: "faint" }, "as of now"));

/**
 * @param {string} name
 * @param {boolean | null} isWell Null if it does not matter.
 * @param {string} words
 */
function gauge(name, isWell, words) {
  const tone = isWell === null ? null : isWell ? "well" : "unwell";
  return html("div", { class: "gauge" }, html("span", {}, name), html("b", { class: tone }, words));
}

/** @param {Role} role */
function senderGauge({ standing, sender }) {
  if (standing === "sender") return gauge("Fleet's sender", true, "this machine");
  if (standing === "standby" && sender) return gauge("Fleet's sender", true, sender);
  return gauge("Fleet's sender", false, standing === "pending" ? "being chosen" : "none");
}

/** @param {Store} store */
function showRunner({
  now,
  runner_is_alive: isAlive,
  runner_is_stuck: isStuck,
  runner_last_seen: seen,
  why_off: whyOff,
  capped_until: cap,
  holdups,
  role,
}) {
  // While another machine sends, this one needs neither a runner nor its enable file.
  const standsBy = role?.standing === "standby";
  const judged = (/** @type {boolean} */ isWell) => (standsBy ? null : isWell);
  const lastSeen = seen ? `last seen ${between(seen, now)} ago` : "never seen";
  const absence = isStuck ? (seen ? `stuck, ${lastSeen}` : "stuck") : lastSeen;
  const saysWhyOff = holdups.some(({ cause }) => cause === "sending_off");
  show(
    byId("runner"),
    title("Runner"),
    role && senderGauge(role),
    gauge("Heartbeat", judged(isAlive), isAlive ? "alive" : absence),
    gauge("Sending", judged(!whyOff), whyOff ? "off" : "on"),
    cap && gauge("Hourly cap", false, `reached for ${between(now, cap)}`),
    whyOff && !saysWhyOff && !standsBy && html("div", { class: "holdup" }, `Sending is off: ${whyOff}.`),
    ...holdups.map(holdupItem),
  );
}

/** @param {Store} store */
function relayRows({ now, relay: { link, fleet, since, error } }) {
  if (!fleet) return [];
  return [
    gauge(`Relay for ${fleet}`, link === "connected", since ? `${link} for ${between(since, now)}` : link),
    error && html("div", { class: "holdup" }, `Events wait here: ${error}.`),
  ];
}

/** @type {{ of: string, records: Failure[] }} The parked records on the screen. */
let shown = { of: "", records: [] };

/**
 * @param {Failure} failure
 * @param {string} words
 * @param {Element | false} action
 */
const failureItem = ({ position, stream, time, error }, words, action) =>
  html(
    "li",
    { "data-key": position },
    html("bdi", { title: localTime(time) }, `${stream}@${position}`, html("span", { class: "faint" }, ` ${words}`)),
    action,
    error && textBlock(error),
  );

/**
 * @param {Subscriber} subscriber
 * @param {Parked} parked
 */
function parkedRecords({ name, parked: count }, { records, has_more: hasMore }) {
  const of = JSON.stringify([name, view.error]);
  const isKept = shown.of === of && isInUse("#subscribers");
  shown = { of, records: isKept ? inOldOrder(shown.records, records, (record) => record.position) : records };
  /** @param {Failure} record */
  const retry = ({ position, is_gone: isGone }) =>
    isGone
      ? button(
          { action: "say", words: `Record ${position} is no longer parked.` },
          { class: "link spent", "data-key": "retry" },
          "Retried",
        )
      : button(
          { action: "retry", name, position },
          { class: "link", "data-key": "retry", "data-writes": true, "aria-label": `Retry ${position}` },
          "Retry",
        );
  return [
    html(
      "div",
      { class: "buttons" },
      html("input", {
        type: "search",
        "data-view": "error",
        placeholder: "Find in errors",
        "aria-label": "Find in errors",
      }),
      !view.at &&
        button(
          { action: "retry", name },
          { "data-writes": true, title: "Whatever the search finds" },
          `Retry all ${numeral(count)}`,
        ),
    ),
    html(
      "ul",
      {},
      ...shown.records.map((record) =>
        failureItem(record, counted(record.failures, "failure"), !view.at && retry(record)),
      ),
    ),
    shown.records.length === 0 &&
      html("p", { class: "faint" }, view.error ? "No parked record matches." : "Nothing is parked."),
    hasMore && html("p", { class: "faint" }, `These are the first ${records.length}.`),
  ];
}

/**
 * @param {Subscriber} subscriber
 * @param {Parked | null} parked
 */
function subscriberItem(subscriber, parked) {
  const { name, position, lag, parked: count, held, retrying } = subscriber;
  const open = name === view.parked ? parked : null;
  const about = {
    class: "link bad",
    "data-key": "parked",
    "aria-expanded": String(open !== null),
    "aria-label": `${numeral(count)} parked by ${name}`,
  };
  return html(
    "li",
    { class: "subscriber", "data-key": name, "data-steady": true },
    html("bdi", { title: `At position ${position}` }, name),
    html("span", { class: held > 0 ? "lag held" : "lag" }, html("span", { class: "unseen" }, "lag "), numeral(lag)),
    html(
      "span",
      { class: "count" },
      count > 0 || open ? link({ parked: open ? "" : name, error: "" }, about, numeral(count)) : "0",
      html("span", { class: "unseen" }, " parked"),
    ),
    open && html("div", { class: "failures", "data-key": "parked" }, ...parkedRecords(subscriber, open)),
    retrying &&
      html(
        "ul",
        { class: "failures retrying" },
        failureItem(retrying, `waits for try ${retrying.failures + 1}`, false),
      ),
  );
}

/**
 * @param {Store} store
 * @param {Parked | null} parked The records of the subscriber that is open.
 */
export function showStore(store, parked) {
  showRunner(store);
  show(
    byId("subscribers"),
    title("Subscribers"),
    html("div", { "data-steady": true }, ...relayRows(store)),
    html(
      "div",
      { class: "subscriber faint", "aria-hidden": "true" },
      ...["Name", "Lag", "Parked"].map((name) => html("span", {}, name)),
    ),
    html("ul", {}, ...store.subscribers.map((each) => subscriberItem(each, parked))),
  );
}

/** @param {Store} store */
export function showStoreName({ role, store }) {
  show(byId("store"), role && html("bdi", {}, role.machine), role && ":", store);
}
