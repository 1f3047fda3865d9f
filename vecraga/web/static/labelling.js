// Giving and removing a recording's labels. A subject is `{ recording, path, duration_s, labels }`, as shown.
// On its own page it also has its `items`, and their `stamp`.

import { change, isHeld } from "./changes.js";
import { prompt } from "./prompt.js";
import { SNAP_S, overlap_s, spanOf } from "./spans.js";
import { count, fileName, spanText, tonicText } from "./words.js";

const SAME_EDGE_S = 0.1;
const MOST_LISTED = 4;
const ALL_TIME = { start_s: 0, end_s: Infinity };

export const labelText = ({ kind, value }) => (kind === "tonic" ? tonicText(Number(value)) : value);
const identity = ({ kind, key, value }) => `${kind} ${key ?? value}`;
const named = (label) => `${label.kind} ${labelText(label)}`;
const placed = (label) => `${named(label)} (${spanText(label)})`;
export const extent = ({ path }, span) => (span ? `${spanText(span)} of ${fileName(path)}` : fileName(path));

export function listed(texts) {
  const distinct = [...new Set(texts)];
  const more = distinct.length - MOST_LISTED;
  return distinct.slice(0, MOST_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** People's labels of these kinds that touch the span, or the whole recording. */
export const labelsAt = (labels, kinds, span) =>
  labels.filter(
    (label) =>
      kinds.includes(label.kind) && label.source !== "round" && overlap_s(label, span ?? ALL_TIME) > 0,
  );

/** As the server takes them, to compare with what the library holds. */
export const asSeen = (labels) =>
  labels.map(({ kind, key, value, start_s, end_s }) => [kind, key ?? value, start_s, end_s]);

/** Of the labels that a change has `taken`, those that said something else than the `given` ones. */
export const contradicted = (taken, given) =>
  taken.filter((old) => !given.some((label) => identity(label) === identity(old)));

/** `values` maps kinds to text. Resolves to whether they were saved. */
export async function giveLabels(subject, values, span, about) {
  const { recording, duration_s, labels, items = [], stamp } = subject;
  const kinds = Object.keys(values).filter((kind) => values[kind]);
  const seen = labelsAt(labels, kinds, span);
  const finer = seen.filter(
    (label) =>
      isFiner(label, span ?? { start_s: 0, end_s: duration_s }) &&
      values[label.kind] !== (label.key ?? label.value),
  );
  if (isHeld()) return false;
  // A span with a raga becomes one item.
  const isItem = Boolean(span && values.raga);
  const parts = isItem ? items.filter((item) => overlap_s(item, span) > SNAP_S) : [];
  const losses = [
    finer.length && `replaces ${listed(finer.map(placed))}`,
    parts.length > 1 && `removes ${count(parts.length - 1, "cut")}`,
  ].filter(Boolean);
  if (losses.length) {
    const question = `Labelling ${extent(subject, span)} ${losses.join(", and ")}.`;
    if (!(await prompt(question, new Map([[true, "Replace"]])))) return false;
  }
  function describe({ given, taken }) {
    const fresh = labelsAt(given[recording] ?? [], kinds, span);
    const replaced = contradicted(taken[recording] ?? [], fresh);
    const what = fresh.length ? listed(fresh.map(named)) : `confirmed ${listed(seen.map(named))}`;
    return [
      `${what} on ${extent(subject, span)}`,
      replaced.length && `It replaces ${listed(replaced.map(placed))}.`,
      (parts.length > 1 || parts.some((item) => isFiner(span, item, SNAP_S))) && "That is now one item.",
    ];
  }
  const body = { ...values, ...(span && spanOf(span)), seen: asSeen(seen), stamp: isItem ? stamp : null };
  return change(`recordings/${recording}/label`, body, { describe, about });
}

export function removeLabel(subject, label) {
  const { kind } = label;
  const body = { kind, ...spanOf(label), seen: asSeen(labelsAt(subject.labels, [kind], label)) };
  const describe = () => [`removed ${named(label)} from ${extent(subject, label)}`];
  return change(`recordings/${subject.recording}/clear`, body, { describe });
}

/** Whether the label lies inside the span and is shorter. */
function isFiner(label, span, within_s = SAME_EDGE_S) {
  const [before_s, after_s] = [label.start_s - span.start_s, span.end_s - label.end_s];
  return Math.min(before_s, after_s) > -within_s && Math.max(before_s, after_s) > within_s;
}
