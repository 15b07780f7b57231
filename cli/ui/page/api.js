// The server's answers, and the way to ask for them. Paths are relative, so each carries the token.

/**
 * @typedef {{ position: number, time: string, is_past: boolean, head: number }} When
 * @typedef {{ attempt: number, state: string, position: number, time: string, pickup: string, machine: string | null,
 *   team: string, title: string, directory: string, group: string, duration: number | null }} Details
 * @typedef {Details & { reason: string, report: string | null, alert: string | null, collector: string | null,
 *   escalated: string[], waits_for_group: boolean, reopened: boolean, data: string | null,
 *   output: Record<string, string> | null }} Ending
 * @typedef {Details & { task: string, open_count: number, pids: number[], deadline: string | null,
 *   earlier: { attempt: number, machine: string | null }[] }} Status
 * @typedef {{ kind: string, time: string, attempt: number, state: string }} Mark
 * @typedef {{ ending: Ending, is_open: boolean, is_selected: boolean, wake_error: string, is_gone?: boolean }} Line
 * @typedef {{ status: Status, lines: Line[], selected: number[], failures: number[], others: number,
 *   marks: Mark[], first?: Row }} Row
 * @typedef {{ when: When, loaded: number, searched: number, rows: Row[], offset: number, limit: number,
 *   matches: number, news: { all: number, failures: number }, departed: number,
 *   totals: Record<string, number>, teams: string[] }} List
 * @typedef {{ searched: number, endings: number[], failures: number, tasks: number }} Choice
 * @typedef {{ cause: string, position: number | null, text: string, command: string }} Holdup
 * @typedef {{ when: When, task: Row | null, holdups: Holdup[],
 *   history: { position: number, time: string, text: string }[] }} Task
 * @typedef {{ link: string, fleet: string, since: string | null, error: string }} Relay
 * @typedef {{ machine: string, standing: string, sender: string | null }} Role
 * @typedef {{ position: number, stream: string, failures: number, time: string, error: string,
 *   is_gone?: boolean }} Failure
 * @typedef {{ records: Failure[], has_more: boolean }} Parked
 * @typedef {{ name: string, position: number, lag: number, parked: number, held: number,
 *   retrying: Failure | null }} Subscriber
 * @typedef {{ store: string, now: string, head: number, exists: boolean, tasks_only: boolean, first_command: string,
 *   runner_is_alive: boolean, runner_is_stuck: boolean, runner_last_seen: string | null, why_off: string | null,
 *   capped_until: string | null, holdups: Holdup[], subscribers: Subscriber[], relay: Relay,
 *   role: Role | null }} Store
 * @typedef {{ position: number, stream: string, version: number, type: string, recorded: string,
 *   preview: string }} EventRow
 * @typedef {{ when: When, rows: EventRow[], has_older: boolean, has_newer: boolean }} Events
 * @typedef {{ streams: { stream: string, version: number }[], types: { type: string, count: number }[],
 *   limit: number }} Names
 * @typedef {{ event: EventRow, line: string, texts: string[], is_of_task: boolean }} WholeRecord
 * @typedef {{ endings: number, median: number, p95: number }} Durations
 * @typedef {"done" | "failed" | "died" | "blocked" | "escalated" | "cancelled" | "unknown"} EndState
 * @typedef {Record<EndState, number> & { key: string, endings: number, failure_rate: number | null,
 *   duration: Durations | null, to_wake: Durations | null, to_ack: Durations | null }} StatsRow
 * @typedef {{ days: StatsRow[], teams: StatsRow[] }} Charts
 * @typedef {{ news: number, when: When, list: List, choice: Choice, task: Task, store: Store, parked: Parked, events: Events,
 *   names: Names, record: WholeRecord, charts: Charts }} Views
 * @typedef {{ endings: number[], refusals: string[] }} Changed
 * @typedef {{ ack: Changed, wake: Changed, reopen: Changed, retry: number,
 *   cancel: { signalled: number[], spared: number[] } }} Outcomes
 * @typedef {Record<string, string | string[]>} Parameters
 */

const POST_PATIENCE_MS = 20_000;

/** The server has understood a request and has turned it down, so nothing has changed. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function ask(path, init) {
  const silence = () => {
    throw new Error("donelog ui does not answer. If it has ended, run it again and open its new address.");
  };
  const response = await fetch(`api/${path}`, init).catch(silence);
  const body = await response.json().catch(silence);
  if (response.ok) return body;
  const words = `${body.message[0].toUpperCase()}${body.message.slice(1)}. ${body.hint ?? ""}`.trim();
  throw response.status < 500 ? new Refusal(words) : new Error(words);
}

/**
 * A query of those values that are not empty.
 * @param {Parameters} values
 */
export const queryOf = (values) =>
  new URLSearchParams(
    Object.entries(values).flatMap(([name, value]) => [value].flat().flatMap((each) => (each ? [[name, each]] : []))),
  );

/**
 * @template {keyof Views} Name
 * @param {Name} name
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Views[Name]>}
 */
export const get = (name, parameters, signal) => ask(`${name}?${queryOf(parameters)}`, { signal });

/**
 * @template {keyof Outcomes} Name
 * @param {Name} name
 * @param {object} request
 * @returns {Promise<Outcomes[Name]>}
 */
export const post = (name, request) =>
  ask(name, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(request),
    signal: AbortSignal.timeout(POST_PATIENCE_MS),
  });

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
