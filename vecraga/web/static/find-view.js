// Searching for a phrase that is typed as svaras.

import { get } from "./api.js";
import { el, fillWhenReady, form } from "./dom.js";
import { onKeys } from "./keys.js";
import { remember } from "./links.js";
import { matchList } from "./passages.js";
import { toggle } from "./player.js";

const MATCHES = 20;

export function findView({ options, signal }) {
  const svaras = el("input.grow.notation", {
    value: options.svaras ?? "",
    placeholder: "G P D S' D P",
    ariaLabel: "Svaras",
    required: true,
    spellcheck: false,
    autocapitalize: "off",
  });
  const results = el("section.card.results");
  function search() {
    remember("find", { svaras: svaras.value });
    const found = get("find", { svaras: svaras.value, top: MATCHES });
    fillWhenReady(
      results,
      "Searching…",
      found.then((matches) => matchList(matches, signal)),
    );
  }
  if (svaras.value) search();
  onKeys({ " ": toggle }, signal);
  return [
    el("h1", "Where is this phrase sung?"),
    el(
      "section.card",
      form(".row", search, svaras, el("button.primary", "Find")),
      el(
        "p.help",
        [
          "Write ",
          el("code", "S r R g G m M P d D n N"),
          " or ",
          el("code", "S R1 R2 G2 G3 M1 M2 P D1 D2 N2 N3"),
        ],
        [
          ", with ",
          el("code", "'"),
          " after a svara of the upper octave and ",
          el("code", "."),
          " after one of the lower. ",
        ],
        "Or select a phrase in any recording, or drop in a clip of yourself singing it.",
      ),
    ),
    results,
  ];
}
