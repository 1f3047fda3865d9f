// Other renditions of a recording's items, and the titles that they suggest.

import { button, el } from "./dom.js";
import { mark } from "./marks.js";
import { likeness, passageRow } from "./passages.js";
import { spanText } from "./words.js";

const [SHOWN_FROM, LIKELY_FROM] = [0.25, 0.5];

const verdict = ({ same_audio, similarity }) => {
  if (same_audio) return "same audio";
  return similarity >= LIKELY_FROM ? "likely" : "possible";
};

/** `result` is a query's. In the library, `actions` has `giveTitle(item, title)`. */
export function renditionLists({ items, renditions }, { giveTitle }) {
  const lists = items.flatMap((item) => {
    const own = renditions.filter(
      (each) => each.query_start_s === item.start_s && each.similarity >= SHOWN_FROM,
    );
    if (!own.length) return [];
    const { title, raga } = item.suggested_title ?? {};
    const rows = own.map((each) => passageRow(each, { note: verdict(each), extra: likeness(each) }));
    return [
      items.length > 1 && el("h3", `Of ${spanText(item)}`),
      title &&
        el(
          "p.row.suggestion",
          "Suggested title",
          mark({ text: title, note: raga && `in ${raga}`, by: "model" }),
          giveTitle &&
            button("Accept", () => giveTitle(item, title), { ariaLabel: `Accept the title ${title}` }),
        ),
      el("ul.passages", rows),
    ];
  });
  return lists.length > 0 && [el("h2", "Other renditions"), lists];
}
