// The one line that reports what has just happened.

import { button, el, fill } from "./dom.js";

const SHOWN_MS = 12000;
const place = document.getElementById("notice");
let timer;

const hideNotice = () => fill(place);
export const hideProblem = () => place.querySelector(".problem")?.remove();

export function notify(text, { isProblem = false, notes = [], action } = {}) {
  const close = button("×", hideNotice, { ariaLabel: "Dismiss", className: "quiet" });
  const lines = el(
    "",
    el("span", text),
    notes.map((note) => el("small", note)),
  );
  fill(place, el(isProblem ? ".problem" : "", lines, action, close));
  clearTimeout(timer);
  if (!isProblem && !notes.length) timer = setTimeout(hideNotice, SHOWN_MS);
  return place.firstChild;
}

export const complain = (error) => notify(error.message, { isProblem: true });
