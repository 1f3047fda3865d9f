// Who says so: a person, a learning round or the model. The three never look alike.

import { el } from "./dom.js";
import { liesOn } from "./spans.js";
import { percent } from "./words.js";

const MOST_MARKS = 3;
const SOURCES = { round: "self-label", group: "by group", tag: "by tag" };
const VERDICTS = { unknown: "none known", several: "several" };

/** A statement is `{ text, note, by }`, and `by` is "person", "round", "model" or "nobody". */
export const labelled = ({ value, source }) => ({
  text: value,
  note: SOURCES[source],
  by: source === "round" ? "round" : "person",
});

/** From a listed prediction, or from an answer with candidates. */
export function predicted({ name, verdict, candidates, between, ...listed }) {
  const likeliest = candidates?.[0]?.name ?? listed.likeliest;
  const probability = candidates?.[0]?.probability ?? listed.probability;
  if (name) return { text: name, note: percent(probability), by: "model" };
  if (between?.length) return { text: between.join(" or "), by: "model" };
  if (verdict === "not sure" && likeliest)
    return { text: `${likeliest}?`, note: `not sure, ${percent(probability)}`, by: "nobody" };
  return { text: VERDICTS[verdict] ?? verdict, by: "nobody" };
}

export const mark = ({ text, note, by }) => el(`span.mark.${by}`, el("bdi", text), note && el("small", note));

/** A listed item's `kind`: the labels on it, and the prediction unless one covers it. Each name once. */
export function itemMarks(kind, item, labels) {
  const own = labels.filter((label) => label.kind === kind && liesOn(label, item)).map(labelled);
  const guess = !item[kind] && predicted(item[`predicted_${kind}`]);
  const all =
    guess && (guess.by === "model" || item.match === "guess" || !own.length) ? [...own, guess] : own;
  const distinct = all.filter(({ text }, at) => all.findIndex((each) => each.text === text) === at);
  const more = distinct.length - MOST_MARKS;
  return [distinct.slice(0, MOST_MARKS).map(mark), more > 0 && el("small", `+${more}`)];
}

export const missingMark = () =>
  el(
    "span.missing",
    { title: "Plug in its drive, or ingest the folder that it has moved to" },
    "File not found",
  );

export const legend = () =>
  el(
    ".legend",
    mark({ text: "a person’s label", by: "person" }),
    mark({ text: "self-label", by: "round" }),
    mark({ text: "prediction", by: "model" }),
  );
