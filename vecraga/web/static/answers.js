// What the model makes of an item: its tonic, and its likeliest ragas and singers with the evidence.

import { button, el } from "./dom.js";
import { evidence } from "./evidence.js";
import { labelled, mark, predicted } from "./marks.js";
import { labelValue, traditionOf } from "./names.js";
import { labelOver } from "./timeline.js";
import { percent, spanText, tonicText } from "./words.js";

/** `actions` has `visit(item)` and `hear(span)`, and in the library `label(values, span)` and `tune(item)`. */
export function itemCard(item, labels, actions, { isOpen }) {
  const [raga, singer, tonic] = ["raga", "singer", "tonic"].map((kind) => labelOver(labels, kind, item));
  const sa = item.tonic_hz && `Sa ${tonicText(item.tonic_hz)}`;
  const summary = el(
    "summary",
    el("span.figure", spanText(item)),
    el(
      ".marks",
      mark(raga ? labelled(raga) : predicted(item.raga)),
      (singer || item.singer.name) && mark(singer ? labelled(singer) : predicted(item.singer)),
      sa &&
        mark(
          tonic
            ? { ...labelled(tonic), text: sa }
            : { text: sa, note: percent(item.tonic_probability), by: "model" },
        ),
    ),
  );
  const body = el(
    ".evidence",
    el("", candidates("raga", item, raga, actions), candidates("singer", item, singer, actions)),
    el(
      "",
      svaraBars(item.svaras),
      el(
        ".row",
        button("Select", () => actions.visit(item)),
        actions.tune && button("Correct the tonic…", () => actions.tune(item)),
      ),
    ),
    evidence(item.raga, item, actions.hear),
  );
  return el("details.item", { open: isOpen }, summary, body);
}

function candidates(kind, item, given, { label }) {
  const shown = item[kind].candidates.filter(({ probability }, rank) => !rank || probability >= 0.01);
  const rows = shown.map((candidate) => {
    const isGiven =
      given?.source !== "round" &&
      (candidate.key ? given?.key === candidate.key : given?.value === candidate.name);
    const onclick = () => label({ [kind]: labelValue(candidate) }, item);
    const note = [traditionOf(candidate.key), candidate.basis === "scale" && "by its scale"]
      .filter(Boolean)
      .join(", ");
    return el(
      "li",
      el(".grow", el("bdi", candidate.name), " ", el("small", note), bar(candidate.probability)),
      el("span.figure", percent(candidate.probability)),
      label &&
        button("✓", onclick, {
          disabled: isGiven,
          ariaLabel: `Label as ${candidate.name}`,
          title: "This is right",
        }),
    );
  });
  return rows.length > 0 && [el("h3", `Likeliest ${kind}s`), el("ul.candidates", rows)];
}

export const bar = (share) => el(".bar", el("", { style: { width: `${100 * share}%` } }));

/** `shares` maps each svara's name to its share of the melody. */
export function svaraBars(shares) {
  const highest = Math.max(...Object.values(shares));
  const columns = Object.entries(shares).map(([name, share]) =>
    el("", { title: percent(share) }, el("", { style: { height: `${(64 * share) / highest}px` } }), name),
  );
  return highest > 0 && [el("h3", "Svaras heard"), el(".svaras", columns)];
}
