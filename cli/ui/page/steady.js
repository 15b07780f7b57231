// A live page shifts, and a click that was meant for one ending must never acknowledge another. So nothing moves
// where the operator is at work, and a button that has only just moved refuses a click.

import { all } from "./dom.js";

const AFTER_TOUCH_MS = 10_000;
const SETTLE_MS = 500;

let hasMouse = true;
/** @type {{ target: Element, until: number } | null} */
let touch = null;

for (const type of /** @type {const} */ (["pointerdown", "pointermove"])) {
  document.addEventListener(type, ({ pointerType, target }) => {
    hasMouse = pointerType !== "touch";
    touch = !hasMouse && target instanceof Element ? { target, until: performance.now() + AFTER_TOUCH_MS } : null;
  });
}

/** The elements under the pointer and the keyboard's focus. A finger counts as resting where it last touched. */
function inUse() {
  const pointed = hasMouse ? all(":hover").at(-1) : touch && performance.now() < touch.until && touch.target;
  return [pointed, all(":focus-visible")[0]].flatMap((element) => (element ? [element] : []));
}

/** @param {string} selector */
export const isInUse = (selector) => inUse().some((element) => element.closest(selector));

/**
 * `fresh`, but for a list that is in use: the old items keep their places, and new ones follow them.
 * @template {{ is_gone?: boolean }} Item
 * @param {Item[]} old
 * @param {Item[]} fresh
 * @param {(item: Item) => number} keyOf
 * @returns {Item[]}
 */
export function inOldOrder(old, fresh, keyOf) {
  const added = new Map(fresh.map((item) => [keyOf(item), item]));
  const kept = old.map((item) => added.get(keyOf(item)) ?? { ...item, is_gone: true });
  for (const item of old) added.delete(keyOf(item));
  return [...kept, ...added.values()];
}

/**
 * Fixes the height of each block that comes before an element in use, and frees the others.
 * @param {Element[]} used
 */
function pinBlocks(used) {
  const blocks = all("[data-steady]");
  const heights = blocks.map((block) => {
    const isAbove = used.some(
      (element) =>
        block.closest("aside")?.contains(element) &&
        block.compareDocumentPosition(element) === Node.DOCUMENT_POSITION_FOLLOWING,
    );
    return isAbove ? `${block.getBoundingClientRect().height}px` : "";
  });
  blocks.forEach((block, index) => (block.style.height = heights[index]));
}

/** @type {WeakMap<Element, number>} When each button that changes the store can have been seen where it is. */
const seenAt = new WeakMap();

/** @param {Element} button */
export const isUnseen = (button) => performance.now() < (seenAt.get(button) ?? 0);

function markUnseen() {
  for (const button of all("[data-writes]")) button.ariaDisabled = isUnseen(button) ? "true" : null;
}

/** @param {HTMLElement} button */
function placeAndMeaning(button) {
  const { top, right } = button.getBoundingClientRect();
  return `${Math.round(top)} ${Math.round(right)} ${button.dataset.action} ${button.dataset.endings}`;
}

/**
 * Changes the page.
 * @param {() => void} change
 * @param {boolean} isNewView The operator has asked for another view, so its blocks may take any height.
 */
export function steadily(change, isNewView) {
  const before = new Map(all("[data-writes]").map((button) => [button, placeAndMeaning(button)]));
  pinBlocks(isNewView ? [] : inUse());
  change();
  const moved = all("[data-writes]").filter((button) => before.get(button) !== placeAndMeaning(button));
  for (const button of moved) seenAt.set(button, performance.now() + SETTLE_MS);
  markUnseen();
  if (moved.length > 0) setTimeout(markUnseen, SETTLE_MS + 10);
}
