// What clicks, keys and the filters do.

import { post } from "./api.js";
import { byId, field, html, show } from "./dom.js";
import { names } from "./list.js";
import { choose, view } from "./view.js";
import { counted } from "./words.js";

const NOTICE_MS = 6000;

let noticeTimer = 0;

/** @param {Promise<string>} outcome */
async function report(outcome) {
  const notice = await outcome.then(
    (words) => html("p", {}, words),
    (error) => html("p", { class: "bad" }, error.message),
  );
  show(byId("notice"), notice);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => show(byId("notice")), NOTICE_MS);
  choose({});
}

/** @type {Record<string, (data: DOMStringMap) => Promise<string>>} */
const writes = {
  async ack({ task, endings = "" }) {
    const { duplicate, open } = await post("ack", { task, endings: endings.split(" ").map(Number) });
    const rest = open > 0 ? ` It still has ${counted(open, "open ending")}.` : "";
    return `${task} ${duplicate ? "had nothing to clear" : "is acknowledged"}.${rest}`;
  },
  async wake({ task }) {
    const { duplicate } = await post("wake", { task });
    return `${task} is owed a wake ${duplicate ? "already" : "again"}.`;
  },
  async retry({ name, position }) {
    const count = await post("retry", { name, positions: position ? [Number(position)] : [] });
    return `${name} will get ${counted(count, "parked record")} again.`;
  },
};

/** @type {Record<string, (data: DOMStringMap) => void>} */
const moves = {
  scope: ({ scope }) => choose({ scope, offset: "" }),
  open: ({ task }) => choose({ task }),
  parked: ({ name }) => choose({ parked: name === view.parked ? "" : name }),
  visit: ({ position }) => choose({ at: position, offset: "" }),
  live: () => choose({ at: "" }),
  turn({ to }) {
    choose({ offset: to });
    scrollTo(0, 0);
  },
  close() {
    const opener = names().find((name) => name.dataset.task === view.task);
    // On a narrow screen the panel hides the list, which cannot take the focus until it is back.
    byId("task").hidden = true;
    choose({ task: "" });
    (opener ?? byId("list")).focus();
  },
};

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  const action = button?.dataset.action;
  if (!button || !action || button.getAttribute("aria-disabled") === "true") return;
  if (action in moves) moves[action](button.dataset);
  else report(writes[action](button.dataset));
});

for (const name of ["text", "state", "team"]) {
  field(name).addEventListener("input", () => choose({ [name]: field(name).value, offset: "" }));
}
field("span").addEventListener("input", () => choose({ span: field("span").value }));

/** @param {number} step */
function moveFocus(step) {
  const all = names();
  const place = all.findIndex((name) => name.closest("li")?.contains(document.activeElement));
  const opened = all.findIndex((name) => name.dataset.task === view.task);
  all[Math.max(0, (place >= 0 ? place : opened) + step)]?.focus();
}

/** @type {Record<string, () => void>} */
const keys = {
  "/": () => field("text").select(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  Escape: () => view.task && moves.close({}),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  // With a Korean layout on, a letter is known only by its place on the keyboard.
  const key = /^[ -~]$|^Escape$/.test(event.key) ? event.key : event.code.replace("Key", "").toLowerCase();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, key)) return;
  event.preventDefault();
  keys[key]();
});

export function showFilters() {
  for (const name of /** @type {const} */ (["text", "state", "span"])) {
    if (field(name).value !== view[name]) field(name).value = view[name];
  }
}
