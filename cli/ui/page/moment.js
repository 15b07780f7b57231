// The controls that move the page to a past moment, and the words for whether it is up to date.

/** @import { When } from "./api.js" */
import { byId, field, html, show } from "./dom.js";
import { choose, view } from "./view.js";
import { localTime, numeral } from "./words.js";

const slider = field("position");
const time = field("time");

// A drag asks for one moment at a time. Otherwise each would cut off the last, and none would be shown.
let isAsking = false;
let hasSlidOn = false;

function slide() {
  hasSlidOn = isAsking;
  if (isAsking) return;
  isAsking = true;
  choose({ at: slider.value === slider.max ? "" : slider.value, offset: "" });
}

slider.addEventListener("input", slide);
time.addEventListener("change", () => {
  // The field has whole seconds, and the moment takes in all of that second.
  const chosen = new Date(new Date(time.value).getTime() + 999);
  if (time.checkValidity() && chosen.getFullYear() >= 1970) choose({ at: chosen.toISOString(), offset: "" });
});

/** @param {When} when */
export function showMoment(when) {
  const { head, time: now } = when;
  const isBeforeAll = when.is_past && when.position === 0;
  const words = isBeforeAll
    ? "before the first record"
    : `${localTime(now)}, position ${numeral(when.position)} of ${numeral(head)}`;
  if (!hasSlidOn) Object.assign(slider, { max: head, value: when.is_past ? when.position : head });
  slider.setAttribute("aria-valuetext", when.is_past ? words : "live");
  if (document.activeElement !== time) time.value = isBeforeAll ? "" : localTime(now).replace(" ", "T");
  show(
    byId("past"),
    when.is_past &&
      html("p", {}, "As of ", html("b", {}, words), html("span", {}, ". Nothing can be changed from here.")),
  );
}

/** @param {string} fault Why the page cannot be brought up to date, if it cannot. */
export function showLiveness(fault) {
  isAsking = false;
  if (hasSlidOn) queueMicrotask(slide);
  show(byId("fault"), fault && html("p", {}, html("b", {}, "Not up to date: "), fault));
  show(byId("live"), view.at ? "Back to live" : fault ? "Not up to date" : "Live");
  document.body.classList.toggle("is-past", view.at !== "");
  document.body.classList.toggle("is-stale", fault !== "");
}
