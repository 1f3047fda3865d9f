// Lists of passages to play: similar ones, matches of a phrase, a group's members.

import { get } from "./api.js";
import { el, empty, freshContext, keepPainted } from "./dom.js";
import { passageLink } from "./links.js";
import { missingMark } from "./marks.js";
import { drawContour, frameOf, pitchRange } from "./pitch-drawing.js";
import { playButton } from "./player.js";
import { count, fileName, folderName, spanText } from "./words.js";

export const passageRow = (passage, { note, extra } = {}) =>
  el(
    "li",
    playButton(passage),
    el(
      ".grow",
      el(
        "a.name",
        { href: passageLink(passage), title: passage.path },
        passage.title ?? fileName(passage.path),
      ),
      el(
        "small",
        [spanText(passage), note, passage.title ? fileName(passage.path) : folderName(passage.path)]
          .filter(Boolean)
          .join(" · "),
      ),
      (passage.raga || passage.singer) &&
        el("small.names", [passage.raga, passage.singer].filter(Boolean).join(" · ")),
      passage.missing && missingMark(),
    ),
    extra,
  );

export const likeness = ({ similarity }) => el("span.figure", { title: "Similarity" }, similarity.toFixed(2));

export function similarList(passages) {
  if (!passages.length) return empty("The library has nothing to compare this with.");
  return Object.entries({ raga: "In melody", voice: "In voice" }).map(([by, heading]) => {
    const rows = passages
      .filter((each) => each.by === by)
      .map((each) => passageRow(each, { extra: likeness(each) }));
    return rows.length > 0 && [el("h3", heading), el("ul.passages", rows)];
  });
}

export function matchList(matches, signal) {
  if (!matches.length) return empty("This phrase was not found in the library.");
  const rows = matches.map((match) =>
    passageRow(match, { note: difference(match), extra: [sketch(match, signal), likeness(match)] }),
  );
  return el("ul.passages.matches", rows);
}

function difference({ shift_cents, tempo }) {
  const semitones = Math.round(shift_cents / 100);
  const key = semitones && `${count(Math.abs(semitones), "semitone")} ${semitones > 0 ? "higher" : "lower"}`;
  return [key, tempo && Math.abs(tempo - 1) >= 0.05 && `${tempo.toFixed(1)}× tempo`]
    .filter(Boolean)
    .join(", ");
}

/** The passage's contour, small. */
function sketch({ recording, start_s, end_s }, signal) {
  const [canvas, span] = [el("canvas.sketch"), { start_s, end_s }];
  get(`recordings/${recording}/contour`, { ...span, max_points: 400 }).then((contour) => {
    const paint = () => {
      const box = { left: 0, top: 0, width: canvas.clientWidth, height: canvas.clientHeight };
      drawContour(
        freshContext(canvas),
        frameOf(box, span, pitchRange(contour, span, { least: 700 })),
        contour,
        1.5,
      );
    };
    keepPainted(canvas, paint, signal);
  });
  return canvas;
}
