// Keeps the page up to date: ask, show, wait for news, and again. A new choice cuts any of that short.

/** @import { Charts, Parameters, Store, Views, When } from "./api.js" */
import { get, messageOf, queryOf, Refusal } from "./api.js";
import { daysUpTo, showCharts } from "./charts.js";
import { moveFocusIfAsked, showFields, showTabs } from "./controls.js";
import { byId, html, show } from "./dom.js";
import { eventParameters, showEvents, showNames } from "./events.js";
import { listParameters } from "./held.js";
import { showList, showMissingStore } from "./list.js";
import { showLiveness, showMoment } from "./moment.js";
import { showRecord, showTask } from "./panels.js";
import { isInUse, steadily } from "./steady.js";
import { showStore, showStoreName } from "./store.js";
import { changes, chosenTab, readAddress, restorePlace, view, writeAddress } from "./view.js";

const SHORTEST_REST_MS = 100;
const LOADING_REST_MS = 400;
const AFTER_FAULT_MS = 2000;
const HIDDEN_REST_MS = 15_000;
// The server answers a wait for news within a second, so a longer silence means that it or the way to it has stalled.
const STALLED_MS = 4000;
const PATIENCE_MS = 20_000;
const CHARTS_REST_MS = 5000;

/** @type {(milliseconds: number) => Promise<void>} */
const rest = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * `get`, which says so if the answer is late.
 * @type {typeof get}
 */
async function watched(name, parameters, signal) {
  const timer = setTimeout(() => showLiveness("donelog ui, or the connection to it, has stalled."), STALLED_MS);
  return get(name, parameters, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)])).finally(() =>
    clearTimeout(timer),
  );
}

/** @type {Map<string, unknown>} The answers since the last record or choice. */
const answers = new Map();

/**
 * An answer that only a new record can change. What the operator has typed may be refused, which is an answer too.
 * @template {keyof Views} Name
 * @param {Name} name
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Views[Name] | Refusal>}
 */
async function remembered(name, parameters, signal) {
  const key = `${name}?${queryOf(parameters)}`;
  const answer = answers.get(key) ?? (await watched(name, parameters, signal).catch(refusalOnly));
  answers.set(key, answer);
  return /** @type {Views[Name] | Refusal} */ (answer);
}

/** @param {unknown} error */
function refusalOnly(error) {
  if (error instanceof Refusal) return error;
  throw error;
}

/**
 * What one tab has fetched. While it `isPartial` the server has more to give at once, and while it `isPending` the
 * tab is waiting for that by itself.
 * @typedef {{ when?: When, draw: () => void, isPartial?: boolean, isPending?: boolean,
 *   isLoading?: boolean, isOutdated?: () => boolean }} Fetched
 * @typedef {(store: Store, signal: AbortSignal) => Promise<Fetched>} Tab
 */

/** @type {Tab} */
async function tasksTab(store, signal) {
  const parameters = listParameters();
  const isOpen = store.subscribers.some(({ name }) => name === view.parked);
  const [list, parked] = await Promise.all([
    remembered("list", parameters, signal),
    isOpen ? watched("parked", { name: view.parked, text: view.error }, signal) : null,
  ]);
  if (list instanceof Refusal)
    return { draw: () => show(byId("list"), html("p", { class: "empty warning" }, list.message)) };
  const { when } = list;
  const draw = () => {
    showList(list, parameters.held !== "", when.is_past ? when.time : store.now, store);
    showStore(store, parked);
  };
  // The pointer may have come onto the list meanwhile.
  const isOutdated = () => listParameters().held !== parameters.held;
  return { when, isPartial: list.loaded < 1 || list.searched < 1, isLoading: list.loaded < 1, draw, isOutdated };
}

/** @type {Tab} */
async function eventsTab(_, signal) {
  const { names: prefix, after_stream, after_type } = view;
  const [events, names] = await Promise.all([
    remembered("events", eventParameters(), signal),
    remembered("names", { prefix, after_stream, after_type }, signal),
  ]);
  const draw = () => {
    showEvents(events);
    showNames(names);
  };
  return { when: events instanceof Refusal ? undefined : events.when, draw };
}

/** @type {{ key: string, head: number, next: number, answer: Charts | Error | null, stop: AbortController } | null} */
let charts = null;

/**
 * Counting may take seconds, so the page does not wait for it, and rests for longer before it counts again.
 * @type {Tab}
 */
async function chartsTab(store, signal) {
  const { at } = view;
  const probe = at ? await remembered("when", { at }, signal) : null;
  const when = probe instanceof Refusal ? null : probe;
  const day = daysUpTo(when?.time ?? store.now);
  const key = JSON.stringify([day, at]);
  if (charts?.key !== key) {
    charts?.stop.abort();
    charts = { key, head: -1, next: 0, answer: null, stop: new AbortController() };
  }
  const own = charts;
  const isDue = own.head !== store.head && performance.now() > own.next && !(own.answer && isInUse("#figures"));
  if (isDue) {
    const began = performance.now();
    own.next = Infinity;
    get("charts", { day, at }, own.stop.signal)
      .catch((error) => new Error(messageOf(error)))
      .then((answer) => {
        const next = performance.now() + CHARTS_REST_MS + 5 * (performance.now() - began);
        Object.assign(own, { answer, next, head: answer instanceof Error ? -1 : store.head });
        if (own === charts) restart();
      });
  }
  return { when: when ?? undefined, isPending: own.answer === null, draw: () => showCharts(own.answer, day) };
}

/** @type {Record<string, Tab>} */
const TABS = { tasks: tasksTab, events: eventsTab, charts: chartsTab };

let knownHead = 0;
let drawnView = "";

/**
 * Shows the store. Returns the position that it has shown, or null if there is more to fetch at once.
 * @param {AbortSignal} signal
 */
async function refresh(signal) {
  const store = await watched("store", {}, signal);
  showStoreName(store);
  if (!store.exists) {
    showLiveness("");
    showTabs(!store.tasks_only);
    showMissingStore(store);
    await rest(500);
    return null;
  }
  if (store.head !== knownHead) answers.clear();
  knownHead = store.head;
  const [tab, task, record] = await Promise.all([
    TABS[chosenTab()](store, signal),
    view.task ? watched("task", { task: view.task, at: view.at }, signal).catch(refusalOnly) : null,
    view.record ? remembered("record", { position: view.record }, signal) : null,
  ]);
  signal.throwIfAborted();
  // The board had not yet reached the head.
  const isBehind = tab.when && !tab.when.is_past && tab.when.position < store.head;
  if (tab.isPartial || isBehind) answers.clear();
  if (tab.isOutdated?.()) return null;

  steadily(
    () => {
      showLiveness("");
      showTabs(!store.tasks_only);
      showMoment(
        tab.when?.is_past ? tab.when : { position: store.head, head: store.head, time: store.now, is_past: false },
      );
      tab.draw();
      showTask(task, store);
      showRecord(record, store);
      showFields();
    },
    drawnView !== JSON.stringify(view),
  );
  drawnView = JSON.stringify(view);
  if (!tab.isPending && (!tab.isPartial || byId("list").querySelector("li"))) {
    restorePlace();
    moveFocusIfAsked();
  }
  writeAddress();
  // Asking again at once would take the time that the server needs to read the log.
  if (tab.isLoading) await rest(LOADING_REST_MS);
  return tab.isPartial || isBehind ? null : store.head;
}

/** @param {AbortSignal} signal */
async function follow(signal) {
  while (!signal.aborted) {
    try {
      const began = performance.now();
      const shown = await refresh(signal);
      // However fast records come, the page takes a small share of the machine.
      const share = shown === null ? 0 : Math.min(3 * (performance.now() - began), AFTER_FAULT_MS);
      await rest(document.hidden ? HIDDEN_REST_MS : Math.max(SHORTEST_REST_MS, share));
      if (shown !== null) await watched("news", { after: String(shown) }, signal);
    } catch (error) {
      if (signal.aborted) return;
      answers.clear();
      showLiveness(messageOf(error));
      await rest(AFTER_FAULT_MS);
    }
  }
}

let following = new AbortController();

function restart() {
  following.abort();
  following = new AbortController();
  showFields();
  follow(following.signal);
}

changes.addEventListener("change", () => {
  answers.clear();
  restart();
});
document.addEventListener("visibilitychange", restart);
readAddress();
