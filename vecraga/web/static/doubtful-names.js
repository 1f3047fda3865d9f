// Singers' names that look wrong: several for one voice, or one for several.

import { change } from "./changes.js";
import { button, el } from "./dom.js";
import { link } from "./links.js";
import { count } from "./words.js";

const itemsOf = (singer, at) => [
  at > 0 && ", ",
  el("a", { href: link("library", { singer }) }, el("bdi", singer)),
];

/** `seen` gives the revision of the library that the doubts are about. */
export function doubtfulNames(doubts, seen) {
  function merge(old, kept) {
    const describe = ({ recordings }) => [`renamed ${old} to ${kept} on ${count(recordings, "recording")}`];
    change("rename", { old, new: kept, kind: "singer", seen: seen() }, { describe });
  }
  const rows = doubts.map(({ seems, names }) => {
    const [kept, ...others] = names;
    const doubt =
      seems === "one voice"
        ? ": these sound like one singer."
        : ": these recordings sound like several singers. Is it a composer’s name?";
    return el(
      "li.row",
      el("span", names.map(itemsOf), doubt),
      others.map((old) => button(`Rename ${old} to ${kept}`, () => merge(old, kept))),
    );
  });
  return rows.length > 0 && [el("h2", "Names that look wrong"), el("ul", rows)];
}
