// Changing the library, and taking a change back. Views listen for "changed" to show the new state.

import { get, post } from "./api.js";
import { button } from "./dom.js";
import { complain, notify } from "./notice.js";

const undoButton = document.getElementById("undo");
let undoable = null;
let isBusy = false;

/** `listener` is given the operation that was made or undone. */
export const onChange = (listener, signal) =>
  document.addEventListener("changed", (event) => listener(event.detail), { signal });

export async function refreshUndo() {
  const last = await get("undo");
  undoable = last && last.command !== "ingest" ? last : null;
  undoButton.disabled = !undoable;
  undoButton.title = undoable ? `Take back: ${undoable.summary} (U)` : "Nothing to take back";
}

/** One at a time, so that a key pressed twice does not label twice. Resolves to whether it was done. */
async function write(action) {
  if (isBusy) return false;
  isBusy = true;
  document.body.classList.add("busy");
  try {
    document.dispatchEvent(new CustomEvent("changed", { detail: await action() }));
    return true;
  } catch (error) {
    complain(error);
    await refreshUndo().catch(complain);
    return false;
  } finally {
    isBusy = false;
    document.body.classList.remove("busy");
  }
}

/** `about` comes back with the change's event. */
export const change = (route, body, about) =>
  write(async () => {
    const { notes = [], problems = [] } = await post(route, body);
    await refreshUndo();
    const { operation, summary } = undoable;
    notify(`Saved: ${plain(summary)}`, { notes: [...problems, ...notes], action: button("Undo", undo) });
    return { operation, about };
  });

export const undo = () =>
  undoable &&
  write(async () => {
    const { operation, summary } = await post("undo", { operation: undoable.operation });
    await refreshUndo();
    notify(`Undone: ${plain(summary)}`);
    return { operation, isUndone: true };
  });

const plain = (summary) => summary.replace(/ on 1 recording\(s\)$/, "").replace(/\(s\)$/, "s");

undoButton.onclick = undo;
