// What the page tells the operator of an action, and what it asks first.

/** @import { Child } from "./dom.js" */
import { button, byId, html, show } from "./dom.js";
import { steadily } from "./steady.js";

const NOTICE_MS = 8000;

let timer = 0;

export const dismiss = () => show(byId("notice"));

/**
 * One that is bad, or that offers more, stays until it is dismissed or replaced.
 * @param {string} words
 * @param {{ isBad?: boolean, offer?: Child }} options
 */
export function tell(words, { isBad = false, offer } = {}) {
  clearTimeout(timer);
  const close = button({ action: "dismiss" }, { "aria-label": "Dismiss" }, "×");
  show(byId("notice"), html("p", { class: isBad ? "bad" : null }, html("span", {}, words), offer, close));
  if (!isBad && !offer) timer = setTimeout(dismiss, NOTICE_MS);
}

const dialog = /** @type {HTMLDialogElement} */ (byId("question"));

export const isAsking = () => dialog.open;

/** @param {string} choice */
export const answer = (choice) => dialog.close(choice);

/**
 * Resolves to whether the operator has agreed. The focus starts on the choice that changes nothing.
 * @param {string} question
 * @param {string} agreement
 * @param {Child[]} details
 * @returns {Promise<boolean>}
 */
export function confirm(question, agreement, ...details) {
  const buttons = html(
    "div",
    { class: "buttons" },
    button({ action: "answer", choice: "" }, { autofocus: true }, "Go back"),
    button({ action: "answer", choice: "yes" }, { class: "primary", "data-writes": true }, agreement),
  );
  dialog.returnValue = "";
  steadily(() => {
    show(dialog);
    show(dialog, html("h2", { id: "asked" }, question), ...details, buttons);
    dialog.showModal();
  }, false);
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }),
  );
}
