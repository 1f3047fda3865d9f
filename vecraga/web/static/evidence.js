// Why one raga and not another: the svaras and phrases that part them, with passages to hear.

import { button, choice, el, fill } from "./dom.js";
import { timeText } from "./words.js";

const LEAD_S = 0.75; // a svara is known by its neighbours

/** `answer` is an item's raga. `hear(span)` plays a passage. */
export function evidence(answer, item, hear) {
  const explained = answer.candidates.filter((candidate) => candidate.evidence.length);
  const place = el("ul.clues");
  const captions = explained.map(({ name, evidence }) => `${name} against ${evidence[0].rival}`);
  const shown = choice({ ...captions }, 0, { ariaLabel: "Evidence for", onchange: show });
  function passage([start_s, end_s]) {
    const span = {
      start_s: Math.max(item.start_s, start_s - LEAD_S),
      end_s: Math.min(item.end_s, end_s + LEAD_S),
    };
    return button(`▸ ${timeText(Math.floor(start_s))}`, () => hear(span), {
      className: "quiet figure",
      title: "Hear it",
    });
  }
  function show() {
    const { name, evidence } = explained[shown.value];
    fill(
      place,
      evidence.map((clue) => clueRow(clue, name, clue.times.map(passage))),
    );
  }
  if (explained.length) show();
  const doubt =
    answer.between.length > 0 &&
    el("p.help", `${answer.between.join(" or ")}: they have the same svaras, and only their phrases differ.`);
  const none = el("p.help", "No phrase that tells them apart was heard.");
  return (
    (doubt || explained.length > 0) &&
    el(".why", el("h3", "Why"), doubt, explained.length ? [shown, place] : none)
  );
}

function clueRow({ kind, svaras, heard, supports, rival }, name, passages) {
  const owner = supports === heard ? name : rival;
  const whose = kind === "svara" ? `only ${owner} has it` : `typical of ${owner}`;
  return el(
    "li",
    el(
      `span.sign.${supports ? "for" : "against"}`,
      { title: `For ${supports ? name : rival}` },
      supports ? "+" : "−",
    ),
    el("span.grow", el("b", svaras), ` is ${heard ? "sung" : "hardly sung"}; ${whose}`),
    el("span.times", passages),
  );
}
