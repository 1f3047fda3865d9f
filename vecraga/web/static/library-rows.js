// The table of recordings in the catalogue.

import { el } from "./dom.js";
import { passageLink } from "./links.js";
import { labelled, mark, missingMark, predicted } from "./marks.js";
import { playButton } from "./player.js";
import { fileName, folderName, hzToCents, noteName, timeText } from "./words.js";

const MOST_MARKS = 3;

export function recordingTable(entries) {
  const header = ["", "Recording", "Raga", "Singer", "Sa", "Length"].map((text) => el("th", text));
  return el("table", el("thead", el("tr", header)), el("tbody", entries.map(row)));
}

function row({ recording, path, tags, items, labels, duration_s, missing }) {
  const tonics = new Set(
    items.filter((item) => item.tonic_hz).map((item) => noteName(hzToCents(item.tonic_hz))),
  );
  const cells = [
    playButton({ recording, path, missing }),
    [
      el("a.name", { href: passageLink({ recording }), title: path }, tags.title ?? fileName(path)),
      el("small", [folderName(path), tags.title && fileName(path)].filter(Boolean).join(" / ")),
      missing && missingMark(),
    ],
    marks("raga", items, labels),
    marks("singer", items, labels),
    [...tonics].slice(0, MOST_MARKS).join(", "),
    timeText(duration_s),
  ];
  return el(
    "tr",
    cells.map((cell) => el("td", cell)),
  );
}

/** Labels, then the predictions for items that have none. Each name once. */
function marks(kind, items, labels) {
  const guesses = items.filter((item) => !item[kind]).map((item) => predicted(item[`predicted_${kind}`]));
  const all = [...labels.filter((label) => label.kind === kind).map(labelled), ...guesses];
  const named = all.filter(
    ({ by }, at) => by !== "nobody" && all.findIndex(({ text }) => text === all[at].text) === at,
  );
  const shown = named.length ? named.slice(0, MOST_MARKS) : all.slice(0, 1);
  return el(
    ".marks",
    shown.map(mark),
    named.length > MOST_MARKS && el("small", `+${named.length - MOST_MARKS}`),
  );
}
