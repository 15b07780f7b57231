// The server's answers, and the way to ask for them. Paths are relative, so each carries the token.

/**
 * @typedef {{ position: number, time: string, is_past: boolean }} When
 * @typedef {{ attempt: number, state: string, reason: string, report: string | null, position: number,
 *   time: string, pickup: string, machine: string | null, alert?: string | null }} Ending
 * @typedef {Omit<Ending, "report"> & { task: string, team: string, open: Ending[] }} Status
 * @typedef {{ kind: string, position: number, time: string, attempt: number, state: string }} Mark
 * @typedef {{ status: Status, later: number, marks: Mark[] }} Row
 * @typedef {{ when: When, head: number, loaded: number | null, rows: Row[], offset: number, limit: number,
 *   matches: number, totals: Record<string, number>, teams: string[] }} List
 * @typedef {{ cause: string, position: number | null, text: string, command: string }} Holdup
 * @typedef {{ when: When, task: Row | null, holdups: Holdup[],
 *   history: { position: number, time: string, text: string }[],
 *   records: { position: number, type: string, line: string }[] }} Task
 * @typedef {{ link: string, fleet: string, since: string | null, error: string }} Relay
 * @typedef {{ machine: string, standing: string, sender: string | null }} Role
 * @typedef {{ name: string, position: number, lag: number, parked: number, held: number }} Subscriber
 * @typedef {{ store: string, now: string, runner_is_alive: boolean, runner_is_stuck: boolean, runner_last_seen: string | null,
 *   why_off: string | null, capped_until: string | null, holdups: Holdup[], subscribers: Subscriber[],
 *   relay: Relay, role: Role | null }} Store
 * @typedef {{ position: number, stream: string, failures: number, time: string, error: string }} Parked
 * @typedef {{ news: number, list: List, task: Task, store: Store, parked: Parked[] }} Views
 * @typedef {{ ack: { duplicate: boolean, open: number }, wake: { duplicate: boolean }, retry: number }} Outcomes
 */

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function ask(path, init) {
  const response = await fetch(`api/${path}`, init).catch(() => {
    throw new Error("donelog ui does not answer. If it has ended, run it again and open its new address.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(`${body.message}. ${body.hint}`);
  return body;
}

/**
 * A query of those values that are not empty.
 * @param {Record<string, string>} values
 */
export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

/**
 * @template {keyof Views} Name
 * @param {Name} name
 * @param {Record<string, string>} parameters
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
  ask(name, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(request) });
