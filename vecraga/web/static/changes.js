// Changing the library, and taking back what this tab has changed.

import { post } from "./api.js";
import { button } from "./dom.js";
import { currentView } from "./links.js";
import { announce, inTurn, look, onChange, standing } from "./live.js";
import { fullName } from "./names.js";
import { complain, notify } from "./notice.js";
import { prompt } from "./prompt.js";
import { plain } from "./words.js";

const DOUBLE_PRESS_MS = 500;
const undoButton = document.getElementById("undo");
/** This tab's changes as `{ operation, text, view }`, oldest first. The address's path holds the token. */
let mine = JSON.parse(sessionStorage.getItem(location.pathname)) ?? [];
let isBusy = false;
let heldUntil_ms = 0;

/** What is under the pointer or the fingers has just been replaced, so the next press was meant for the old. */
export const hold = () => (heldUntil_ms = performance.now() + DOUBLE_PRESS_MS);
export const isHeld = () => isBusy || performance.now() < heldUntil_ms;

export function showUndo() {
  mine = mine.filter(({ operation }) => operation <= standing);
  sessionStorage.setItem(location.pathname, JSON.stringify(mine));
  undoButton.disabled = !mine.length;
  undoButton.title = mine.length ? `Take back: ${mine.at(-1).text}` : "This tab has changed nothing";
}

/** Offers to undo an operation of this tab's. */
export function report(operation, text, notes = []) {
  const own = { operation, text, view: currentView() };
  mine.push(own);
  notify(`Saved: ${text}`, { notes, action: button("Undo", () => undo(own)) });
}

/** `action` resolves to what was made. Resolves once the views show it, or show why it was refused. */
async function write(action) {
  document.body.classList.toggle("busy", (isBusy = true));
  const made = inTurn(action);
  const change = await inTurn(async () => look(await made.catch(() => {})));
  if (change) await announce(change);
  document.body.classList.toggle("busy", (isBusy = false));
  hold();
  return made;
}

/**
 * Resolves to whether it was saved. `body.seen` says what the person saw. `describe` turns the server's answer
 * into a notice's text and notes, and `about` comes back to the views with the change.
 */
export async function change(route, body, { describe, about }) {
  async function save() {
    const made = await post(route, body);
    const { problems = [], notes = [] } = made;
    const told = [...problems, ...notes].map(plain);
    if (!made.operation) return void notify("Nothing has changed.", { notes: told });
    const [text, ...details] = describe(made);
    report(made.operation, text, [...details, ...told].filter(Boolean));
    return { ...made, about };
  }
  async function refused(error) {
    if (!error.ragas) return void complain(error);
    const raga = await prompt(
      "Which raga do you mean?",
      new Map(error.ragas.map((key) => [key, fullName(key)])),
    );
    body = { ...body, raga };
    return raga && write(save).catch(complain);
  }
  return !isHeld() && Boolean(await write(save).catch(refused));
}

function undo({ operation, text }) {
  async function revert() {
    await post("undo", { operation });
    notify(`Undone: ${text}`);
    return { operation, isUndone: true };
  }
  if (!isHeld()) write(revert).catch(complain);
}

/** A key is easily hit by mistake, so it reaches only what was changed in this view. */
export const undoHere = () => mine.at(-1)?.view === currentView() && undo(mine.at(-1));

undoButton.onclick = () => undo(mine.at(-1));
onChange(showUndo);
