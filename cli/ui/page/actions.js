// The actions that change the store. Each names its endings by position, so it cannot take one that came later.

/** @import { Choice } from "./api.js" */
import { get, messageOf, post, Refusal } from "./api.js";
import { button, field, html } from "./dom.js";
import { acknowledgedHere, listParameters, releaseList, selection, shownRows } from "./held.js";
import { confirm, tell } from "./notice.js";
import { choose } from "./view.js";
import { counted, numeral } from "./words.js";

const ENDINGS_AT_ONCE = { ack: 1000, wake: 200, reopen: 100 };
const COUNT_PATIENCE_MS = 20_000;

/** @type {number[]} What the notice's Undo reopens. */
let lastAcknowledged = [];

/** @type {(endings?: string) => number[]} */
const positionsIn = (endings = "") => endings.split(" ").map(Number);

/** An action that has stopped part of the way. */
class Interruption extends Error {}

/**
 * Returns the endings that it has changed, and the words for any that were refused.
 * @param {keyof typeof ENDINGS_AT_ONCE} action
 * @param {number[]} endings
 */
async function change(action, endings) {
  /** @type {number[]} */
  const changed = [];
  const refusals = [];
  if (action === "ack") lastAcknowledged = changed;
  for (let done = 0; done < endings.length; done += ENDINGS_AT_ONCE[action]) {
    if (done > 0) tell(`Working: ${numeral(done)} of ${counted(endings.length, "ending")}…`);
    const outcome = await post(action, { endings: endings.slice(done, done + ENDINGS_AT_ONCE[action]) }).catch(
      (error) => {
        if (done === 0) throw error;
        throw new Interruption(`It stopped after ${counted(changed.length, "ending")}. ${messageOf(error)}`);
      },
    );
    changed.push(...outcome.endings);
    refusals.push(...outcome.refusals);
  }
  const refused = refusals.length > 0 ? ` ${numeral(refusals.length)} refused: ${refusals[0]}.` : "";
  return { changed, refused };
}

export const undoButton = () =>
  lastAcknowledged.length > 0 && button({ action: "undo" }, { "aria-keyshortcuts": "u" }, "Undo");

/**
 * @param {number[]} endings
 * @param {string} [task] If they are all its own.
 */
async function acknowledge(endings, task) {
  const { changed, refused } = await change("ack", endings);
  for (const position of task ? changed : []) acknowledgedHere.set(position, changed);
  const whose = task ? ` of ${task}` : "";
  const closed =
    refused || changed.length === endings.length
      ? ""
      : ` ${numeral(endings.length - changed.length)} had been closed already.`;
  const words =
    changed.length > 0 ? `Acknowledged ${counted(changed.length, "ending")}${whose}.` : "Nothing was acknowledged.";
  tell(words + closed + refused, {
    isBad: refused !== "",
    offer: undoButton(),
  });
}

/**
 * @param {number[]} endings
 * @param {string} [task]
 */
async function wake(endings, task) {
  const { changed, refused } = await change("wake", endings);
  const what = task ?? counted(changed.length, "ending");
  const words =
    changed.length > 0
      ? `The collector is owed another wake for ${what}. No task is run again.`
      : refused
        ? "No wake was asked for."
        : "A wake is owed already.";
  tell(words + refused, { isBad: refused !== "" });
}

/** @param {number[]} endings */
async function reopen(endings) {
  const { changed, refused } = await change(
    "reopen",
    [...endings].sort((one, other) => one - other),
  );
  const words =
    changed.length > 0
      ? `Back in the inbox, and owed a new wake: ${counted(changed.length, "ending")}.`
      : "Nothing had to be reopened.";
  tell(words + refused, { isBad: refused !== "" });
  releaseList();
}

/**
 * @param {string} verb
 * @param {Omit<Choice, "searched">} choice
 */
function confirmCount(verb, { endings, failures, tasks }) {
  const are = failures === 1 ? "1 is a failure" : `${numeral(failures)} are failures`;
  return confirm(
    `${verb} ${counted(endings.length, "ending")} of ${counted(tasks, "task")}?`,
    `${verb} ${numeral(endings.length)}`,
    failures > 0
      ? html("p", { class: "warning" }, `${are}, in a state other than done.`)
      : html("p", {}, "None is a failure."),
    html("p", {}, "Endings that have come since, or that the filters leave out, are not touched."),
  );
}

/** @returns {Promise<Omit<Choice, "searched">>} */
async function countSelection() {
  if (!selection.isAll) {
    const rows = shownRows().filter((row) => selection.tasks.has(row.status.task) && row.selected.length > 0);
    const failures = rows.flatMap((row) => row.failures).length;
    return { endings: rows.flatMap((row) => row.selected), failures, tasks: rows.length };
  }
  const parameters = listParameters();
  for (;;) {
    const choice = await get("choice", parameters, AbortSignal.timeout(COUNT_PATIENCE_MS)).catch((error) => {
      throw new Refusal(messageOf(error));
    });
    if (choice.searched === 1) return choice;
  }
}

/** @type {Record<string, (data: DOMStringMap) => Promise<void>>} */
export const writes = {
  async ack({ task, endings, failures, unshown }) {
    const positions = positionsIn(endings);
    if (unshown && !(await confirmCount("Acknowledge", { endings: positions, failures: Number(failures), tasks: 1 })))
      return;
    await acknowledge(positions, task);
  },
  wake: ({ task, endings }) => wake(positionsIn(endings), task),
  reopen: ({ endings }) => reopen(positionsIn(endings)),
  undo: () => reopen(lastAcknowledged),

  async many({ verb }) {
    const choice = await countSelection();
    if (choice.endings.length === 0) return tell("What is selected has no open ending.");
    if (!(await confirmCount(verb === "ack" ? "Acknowledge" : "Wake for", choice))) return;
    await (verb === "ack" ? acknowledge : wake)(choice.endings);
    releaseList();
  },

  async cancel({ task, attempt, elsewhere }) {
    const processes = elsewhere
      ? `Its processes are on ${elsewhere}, and go on running.`
      : "What donelog run launched for it gets SIGTERM, and then SIGKILL.";
    const isAgreed = await confirm(
      `Cancel attempt ${attempt} of ${task}?`,
      "Cancel the attempt",
      html("p", {}, `It ends as cancelled, and is owed a wake. ${processes} This cannot be undone.`),
      html("label", {}, "Reason", html("input", { id: "cancel-reason", maxlength: 2000 })),
    );
    if (!isAgreed) return;
    const { spared } = await post("cancel", { task, attempt: Number(attempt), reason: field("cancel-reason").value });
    const left = spared.length > 0 ? ` Left running, since it may serve others: pid ${spared.join(", ")}.` : "";
    tell(`Attempt ${attempt} of ${task} is cancelled.${left}`);
  },

  async retry({ name, position }) {
    const count = await post("retry", { name, positions: position ? [Number(position)] : [] });
    const what = position ? `record ${position}` : counted(count, "parked record");
    tell(count > 0 ? `${name} will get ${what} again.` : `${name} has nothing parked there any more.`);
  },
};

/**
 * Carries out a button's action. The button shows that it waits, and takes no second click until then.
 * @param {HTMLElement} pressed
 */
export async function write(pressed) {
  if (pressed.ariaBusy) return;
  pressed.ariaBusy = "true";
  const earlier = lastAcknowledged;
  try {
    await writes[pressed.dataset.action ?? ""]({ ...pressed.dataset });
  } catch (error) {
    const fate =
      error instanceof Refusal
        ? "Nothing was changed."
        : error instanceof Interruption
          ? "The next ones may or may not have been changed."
          : "This may or may not have happened, so look before you repeat it.";
    const hasMoreToUndo = pressed.dataset.action === "undo" || earlier !== lastAcknowledged;
    tell(`${messageOf(error)} ${fate}`, { isBad: true, offer: hasMoreToUndo && undoButton() });
  }
  pressed.ariaBusy = null;
  choose({});
}
