// The table of items in the catalogue.

import { el } from "./dom.js";
import { passageLink } from "./links.js";
import { itemMarks, missingMark } from "./marks.js";
import { playButton } from "./player.js";
import { spanOf } from "./spans.js";
import { fileName, folderName, hzToCents, noteName, spanText, timeText } from "./words.js";

const MATCHES = { label: "Labelled", named: "Named by the model", guess: "Guesses: the model is not sure" };

/** Each entry holds one item. Those found by a raga or a singer get a table for each degree of certainty. */
export const itemTables = (entries) =>
  [...Map.groupBy(entries, ({ items: [item] }) => item.match)].map(([match, own]) => {
    const header = ["", "Item", "Raga", "Singer", "Sa", "Length"].map((text) => el("th", text));
    return el(
      "table",
      match && el("caption", MATCHES[match]),
      el("thead", el("tr", header)),
      el("tbody", own.map(row)),
    );
  });

function row({ recording, path, tags, items: [item], labels, duration_s, missing }) {
  const { title, number, tonic_hz, start_s, end_s } = item;
  const isPart = number > 1 || end_s < duration_s - 1;
  const passage = { recording, path, missing, ...(isPart && spanOf(item)) };
  const name = title ?? (isPart ? `${tags.title ?? fileName(path)}, item ${number}` : fileName(path));
  const place = [folderName(path), title && fileName(path)].filter(Boolean).join(" / ");
  const cells = [
    playButton(passage),
    [
      el("a.name", { href: passageLink(passage), title: path }, name),
      el("small", isPart && `${spanText(item)} · `, place),
      missing && missingMark(),
    ],
    el(".marks", itemMarks("raga", item, labels)),
    el(".marks", itemMarks("singer", item, labels)),
    tonic_hz && noteName(hzToCents(tonic_hz)),
    timeText(end_s - start_s),
  ];
  return el(
    "tr",
    cells.map((cell) => el("td", cell)),
  );
}
