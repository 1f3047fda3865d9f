// What to do next, for as long as a library is new.

import { el } from "./dom.js";
import { link } from "./links.js";

const ENOUGH_LABELS = 20;

const to = (view, text) => el("a", { href: link(view) }, text);
const command = (text) => el("code", `vecraga ${text}`);
const total = (counts) => Object.values(counts).reduce((sum, each) => sum + each, 0);

/** `info` is the library's overview. */
export function nextStep({ recordings, ragas, singers, self_labelled }) {
  const [ragaLabels, singerLabels] = [total(ragas), total(singers)];
  if (!recordings)
    return [
      ["Add music: run ", command("ingest FOLDER"), " in a terminal, and it will appear here. "],
      ["Meanwhile, drop a recording on this page, or ", to("sing", "sing to it"), "."],
    ];
  if (!ragaLabels && !singerLabels)
    return [
      "Nothing is labelled yet, so the ragas below are guesses. Open a recording to hear why, and press ✓ if it is right. ",
      [to("review", "Review"), " asks about the most useful recordings first, and "],
      [to("groups", "Groups"), " names many at once."],
    ];
  if (!singerLabels)
    return [
      "No singer is known yet. ",
      el("a", { href: link("review", { of: "singer" }) }, "Name one song of each"),
      ", and their other songs will be recognised.",
    ];
  if (self_labelled || Math.min(ragaLabels, singerLabels) >= recordings) return null;
  if (ragaLabels + singerLabels < ENOUGH_LABELS)
    return [
      "Each label improves the guesses. ",
      to("review", "Review"),
      " asks for the ones that help most.",
    ];
  return [
    "Run ",
    command("learn"),
    " in a terminal to spread your labels to the recordings that surely share them.",
  ];
}
