// The voices in a recording. A label on one turn names all the turns of its voice.

import { button, el, form, refill } from "./dom.js";
import { labelsAt } from "./labelling.js";
import { labelled, mark } from "./marks.js";
import { nameInput } from "./names.js";
import { length_s, overlap_s, spanOf } from "./spans.js";
import { turnsOf } from "./timeline.js";
import { capitalised, count, timeText } from "./words.js";

/** `actions` are the desk's. `inputs` keeps what is typed, by the start of the turn that it would label. */
export function showVoices(place, { segments, labels }, actions, inputs) {
  const voices = Map.groupBy(
    turnsOf(segments).filter(({ voice }) => voice),
    ({ voice }) => voice,
  );
  const row = ([voice, turns]) => {
    const longest = turns.reduce((best, turn) => (length_s(turn) > length_s(best) ? turn : best));
    const [span, given] = [spanOf(longest), labelsAt(labels, ["singer"])];
    const label = given.find((each) =>
      turns.some((turn) => overlap_s(each, turn) > Math.min(length_s(each), length_s(turn)) / 2),
    );
    const input = (inputs[span.start_s] ??= nameInput("singer", {
      required: true,
      placeholder: "Who is it?",
    }));
    input.ariaLabel = `Name of ${voice}`;
    const name = async () =>
      (await actions.label({ singer: input.value.trim() }, span)) && (input.value = "");
    const total_s = turns.reduce((sum_s, turn) => sum_s + length_s(turn), 0);
    return el(
      "li",
      el(
        ".grow",
        el("span.name", capitalised(voice)),
        el("small", `${count(turns.length, "turn")}, ${timeText(total_s)}`),
      ),
      label ? mark(labelled(label)) : longest.by === "model" && mark(longest),
      button("Hear", () => actions.hear(span), { className: "quiet", title: "Its longest turn" }),
      !label && form(".row", name, input, el("button", "Name")),
    );
  };
  place.hidden = !voices.size;
  refill(place, el("h2", "Voices"), () => el("ul.voices", [...voices].map(row)));
}
