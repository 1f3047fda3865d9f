// Searching for a phrase that is typed as svaras.

import { get } from "./api.js";
import { el, fillWhenReady, form } from "./dom.js";
import { onKeys } from "./keys.js";
import { link, remember } from "./links.js";
import { onChange, oneAtATime } from "./live.js";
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
  let asked = svaras.value;
  function show(text) {
    const found = get("find", { svaras: asked, top: MATCHES }).then((matches) => matchList(matches, signal));
    return fillWhenReady(results, text, found);
  }
  function search() {
    asked = svaras.value;
    remember("find", { svaras: asked });
    show("Searching…");
  }
  if (asked) search();
  onChange(
    oneAtATime(async () => asked && show()),
    signal,
  );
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
        ["Or select a phrase in any recording, or ", el("a", { href: link("sing") }, "sing it"), "."],
      ),
    ),
    results,
  ];
}
