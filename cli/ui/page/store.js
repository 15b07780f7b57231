// The panels about the store as a whole: the runner and the subscribers.

/** @import { Parked, Role, Store, Subscriber } from "./api.js" */
import { button, byId, html, show } from "./dom.js";
import { holdupItem } from "./task.js";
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

/**
 * @param {Subscriber} subscriber
 * @param {Parked[]} records
 */
function parkedRecords({ name, parked }, records) {
  /** @param {Parked} record */
  const item = ({ position, stream, failures, time, error }) =>
    html(
      "li",
      { "data-key": position },
      html("bdi", { title: `Parked at ${localTime(time)}` }, `${stream}@${position}`),
      !view.at &&
        button({ action: "retry", name, position }, { class: "link", "aria-label": `Retry ${position}` }, "Retry"),
      html("p", { class: "faint" }, `${counted(failures, "failure")}: ${error}`),
    );
  return html(
    "td",
    { colspan: 3, class: "parked-records" },
    html("ul", {}, ...records.map(item)),
    parked > records.length && html("p", { class: "faint" }, `and ${numeral(parked - records.length)} more`),
    !view.at && parked > 1 && button({ action: "retry", name }, {}, `Retry all ${numeral(parked)}`),
  );
}

/**
 * @param {Subscriber} subscriber
 * @param {Parked[]} records
 */
function subscriberRows(subscriber, records) {
  const { name, position, lag, parked, held } = subscriber;
  const isOpen = parked > 0 && name === view.parked;
  const about = { class: "link bad", "aria-expanded": String(isOpen), "aria-label": `${parked} parked by ${name}` };
  return html(
    "tbody",
    { "data-key": name },
    html(
      "tr",
      {},
      html("th", { scope: "row", title: `At position ${position}` }, html("bdi", {}, name)),
      html("td", { class: held > 0 ? "held" : null }, numeral(lag)),
      html("td", {}, parked > 0 ? button({ action: "parked", name }, about, numeral(parked)) : "0"),
    ),
    isOpen && html("tr", {}, parkedRecords(subscriber, records)),
  );
}

/**
 * @param {Store} store
 * @param {Parked[]} parked The records of the subscriber that is open.
 */
export function showStore(store, parked) {
  const machine = store.role?.machine;
  show(byId("store"), machine && html("bdi", {}, machine), machine && ":", store.store);
  showRunner(store);
  const heading = html("tr", {}, ...["Name", "Lag", "Parked"].map((name) => html("th", { scope: "col" }, name)));
  show(
    byId("subscribers"),
    title("Subscribers"),
    ...relayRows(store),
    html("table", {}, html("thead", {}, heading), ...store.subscribers.map((each) => subscriberRows(each, parked))),
  );
}
