// Keeping the page current, whoever changes the library: this tab, another, or a command.

import { get } from "./api.js";
import { complain, hideProblem } from "./notice.js";

const [POLL_MS, PATIENCE_MS] = [2000, 15000];
const outage = document.getElementById("outage");
const listeners = new Set();
let turn = Promise.resolve();
let info = null;

/** Grows with every change. */
export let revision;
/** The number of the last operation that has not been undone. */
export let standing;

export const overview = () => (info ??= get("info"));

/** `listener` is given what this tab has `made`, if anything, and whether that `isAll` that has changed. */
export function onChange(listener, signal) {
  if (signal?.aborted) return;
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

/** Resolves once every view shows the new state. */
export const announce = (change = {}) =>
  Promise.all([...listeners].map((listener) => Promise.try(listener, change).catch(complain)));

/** Requests that write take turns with those that look, so that a change of ours is known as ours. */
export const inTurn = (task) => (turn = turn.catch(() => {}).then(() => task()));

/** Resolves to what there is to announce, if anything. */
export async function look(made) {
  const [before, wasOut] = [revision, !outage.hidden];
  if (made && !made.isUndone) standing = made.operation;
  try {
    const now = await get("revision", {}, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (now !== before || wasOut) [standing, revision, info] = [(await get("undo"))?.operation, now, null];
  } catch (error) {
    Object.assign(outage, { hidden: false, textContent: error.message });
    document.dispatchEvent(new Event("outage"));
    return made && { made };
  }
  outage.hidden = true;
  if (wasOut) hideProblem();
  if (made || wasOut || revision !== before) return { made, isAll: Boolean(made) && revision === before + 1 };
}

export async function catchUp() {
  const change = await inTurn(look);
  if (change) announce(change);
}

/** Resolves once the revision is known. */
export async function watch() {
  const wake = () => document.hidden || catchUp();
  async function poll() {
    await wake();
    setTimeout(poll, POLL_MS);
  }
  await inTurn(look);
  addEventListener("focus", wake);
  document.addEventListener("visibilitychange", wake);
  setTimeout(poll, POLL_MS);
}

/** Calls that arrive while `task` runs are answered by one more run: in a large library each is work. */
export function oneAtATime(task) {
  let [running, isWanted] = [null, false];
  async function run() {
    while (isWanted) {
      isWanted = false;
      await task();
    }
  }
  return () => {
    isWanted = true;
    return (running ??= run().finally(() => (running = null)));
  };
}
