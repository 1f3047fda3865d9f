// From a recording's labels and the model's answers to what the stage draws.

import { labelled, predicted } from "./marks.js";
import { svarasOf } from "./names.js";
import { overlap_s, spanOf } from "./spans.js";

const SAME_TURN_S = 15; // a singer's lines this close together are drawn as one turn

export const itemAt = (items, time_s) => items.find((item) => time_s < item.end_s) ?? items.at(-1);

export const labelOver = (labels, kind, span) =>
  labels.find((label) => label.kind === kind && overlap_s(label, span) > (span.end_s - span.start_s) / 2);

/** An item's span, tonic and svaras: those of its label, or else of its predicted raga. */
export function tunedItem(item, labels) {
  const label = labelOver(labels, "raga", item);
  const answer = item.predicted_raga ?? item.raga;
  const key = label?.key ?? answer.key ?? answer.candidates?.[0]?.key;
  return {
    ...spanOf(item),
    tonic_hz: item.tonic_hz,
    ...svarasOf(key, { isSure: Boolean(label ?? answer.name) }),
  };
}

/** Who sings when, as `{ start_s, end_s, text, by, voice }`. A voice without a name goes by its number. */
export const turnsOf = (segments) =>
  joined(
    segments
      .filter((each) => each.voice ?? each.singer)
      .map(({ voice, singer, ...each }) => ({
        ...spanOf(each),
        voice,
        text: singer ?? voice,
        by: singer ? "model" : "nobody",
      })),
    SAME_TURN_S,
  );

/** `tracks` are the catalogue's items. */
export function lanesOf({ items, segments, tracks }, labels) {
  const given = (kind) =>
    labels.filter((label) => label.kind === kind).map((label) => ({ ...spanOf(label), ...labelled(label) }));
  const ragas = items.map((item) => ({ ...spanOf(item), ...predicted(item.predicted_raga ?? item.raga) }));
  const numbered = tracks.map(({ number, title, cut_by, ...track }) => ({
    ...spanOf(track),
    text: String(number),
    note: title,
    by: cut_by ? "person" : "model",
  }));
  const contents = joined(
    segments.map((each) => ({ ...spanOf(each), text: each.content, content: each.content })),
  );
  for (const part of contents)
    part.by = labelOver(labels, "content", part)?.value === part.text ? "person" : "model";
  return {
    ...(tracks.length > 1 && { Item: numbered }),
    Raga: covered(ragas, given("raga")),
    Singer: covered(turnsOf(segments), given("singer")),
    Content: contents,
  };
}

/** The items as they would be if `trial`, a span with a tonic, were saved. */
export function withTonic(items, trial) {
  const inside = items
    .filter((item) => overlap_s(item, trial) > 0)
    .map((item) => ({
      ...item,
      start_s: Math.max(item.start_s, trial.start_s),
      end_s: Math.min(item.end_s, trial.end_s),
      tonic_hz: trial.tonic_hz,
    }));
  return covered(items, inside).sort((a, b) => a.start_s - b.start_s);
}

function joined(parts, gap_s = 0.01) {
  const found = [];
  for (const part of parts) {
    const last = found.at(-1);
    if (last?.text === part.text && last.voice === part.voice && part.start_s - last.end_s <= gap_s)
      last.end_s = part.end_s;
    else found.push(part);
  }
  return found;
}

/** `labels`, and what they leave of `guesses`. */
function covered(guesses, labels) {
  const outside = (parts, label) =>
    parts
      .flatMap((part) => [
        { ...part, end_s: Math.min(part.end_s, label.start_s) },
        { ...part, start_s: Math.max(part.start_s, label.end_s) },
      ])
      .filter((part) => part.end_s > part.start_s);
  return [...labels.reduce(outside, guesses), ...labels];
}
