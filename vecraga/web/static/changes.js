// Changing the library, and taking a change back. Views listen for "changed" to show the new state.

import { get, post } from "./api.js";
import { button } from "./dom.js";
import { fullName } from "./names.js";
import { complain, notify } from "./notice.js";

const undoButton = document.getElementById("undo");
let standing;
let undoable = null;
let isBusy = false;

/** `listener` is given the operation that was made or undone, and the last that is now `standing`. */
export const onChange = (listener, signal) =>
  document.addEventListener("changed", (event) => listener(event.detail), { signal });

export async function refreshUndo() {
  const last = await get("undo");
  standing = last?.operation;
  undoable = last && !["ingest", "purge"].includes(last.command) ? last : null;
  undoButton.disabled = !undoable;
  undoButton.title = undoable ? `Take back: ${undoable.summary} (U)` : "Nothing to take back";
}

/** One at a time, so that a key pressed twice does not label twice. Resolves to whether it was done. */
async function write(action, onError = complain) {
  if (isBusy) return false;
  isBusy = true;
  document.body.classList.add("busy");
  try {
    document.dispatchEvent(new CustomEvent("changed", { detail: { ...(await action()), standing } }));
    return true;
  } catch (error) {
    onError(error);
    await refreshUndo().catch(complain);
    return false;
  } finally {
    isBusy = false;
    document.body.classList.remove("busy");
  }
}

/** `about` comes back with the change's event. A name that two ragas share is asked about. */
export function change(route, body, about) {
  async function save() {
    const { notes = [], problems = [] } = await post(route, body);
    await refreshUndo();
    const { operation, summary } = undoable;
    // A note may end in a command for the terminal; here Undo serves.
    const shown = [...problems, ...notes].map((note) => note.replace(/ Then: .*/, ""));
    notify(`Saved: ${plain(summary)}`, { notes: shown, action: button("Undo", undo) });
    return { operation, about };
  }
  function refused(error) {
    if (!error.ragas) return complain(error);
    const buttons = error.ragas.map((raga) =>
      button(fullName(raga), () => change(route, { ...body, raga }, about)),
    );
    notify("Which raga do you mean?", { action: buttons });
    buttons[0].focus({ preventScroll: true });
  }
  return write(save, refused);
}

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
