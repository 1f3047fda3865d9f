// Adding, moving and removing a recording's cuts. A subject is its entry with its `stamp`, as shown.

import { change, isHeld } from "./changes.js";
import { prompt } from "./prompt.js";
import { fileName, timeText } from "./words.js";

const LEAST_ITEM_S = 1;

/** Each cut lies where the item with its `number` starts, and can move within its `range`. */
export const cutsOf = (items) =>
  items.slice(1).map((after, at) => ({
    number: after.number,
    time_s: after.start_s,
    // There may be a pause between two items.
    join_s: (items[at].end_s + after.start_s) / 2,
    range: [items[at].start_s + LEAST_ITEM_S, after.end_s - LEAST_ITEM_S],
  }));

export const canCutAt = (items, time_s) =>
  items.some(({ start_s, end_s }) => time_s >= start_s + LEAST_ITEM_S && time_s <= end_s - LEAST_ITEM_S);

function save({ recording, path, stamp }, route, times, done) {
  const describe = () => [`${done} in ${fileName(path)}`];
  return change(`recordings/${recording}/${route}`, { ...times, stamp }, { describe });
}

export const addCut = (subject, at_s) => save(subject, "cut", { at_s }, `a cut at ${timeText(at_s, 1)}`);

export const moveCut = (subject, { time_s, join_s }, at_s) =>
  save(subject, "cut", { at_s, join_s }, `moved the cut at ${timeText(time_s, 1)} to ${timeText(at_s, 1)}`);

export const removeCut = (subject, { number, join_s }) =>
  save(subject, "cut", { join_s }, `joined items ${number - 1} and ${number}`);

export async function clearCuts(subject) {
  const question = `Drop the cuts that people have made in ${fileName(subject.path)}? Labels and fields keep their times.`;
  if (!isHeld() && (await prompt(question, new Map([[true, "Drop them"]]))))
    await save(subject, "clear-cuts", {}, "automatic cuts");
}
