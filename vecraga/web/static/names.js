// The names that the library and the catalogue know, offered while the user types.

import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { capitalised } from "./words.js";

const PLAIN_SVARAS = "S r R g G m M P d D n N".split(" ");
const catalogue = new Map();

export async function loadCatalogue() {
  for (const raga of await get("ragas")) catalogue.set(raga.key, raga);
}

/** `info` is the library's overview. */
export function offerNames(info) {
  const listed = [...catalogue.values()].sort((a, b) => b.prior - a.prior);
  const known = new Set(listed.flatMap(({ key, name }) => [name, `${traditionOf(key)} ${name}`]));
  const own = Object.keys(info.ragas).filter((name) => !known.has(name));
  const option = (value, label = "") => el("option", { value, label });
  fill(
    document.getElementById("raga-names"),
    own.map((name) => option(name)),
    listed.map((raga) => option(fullName(raga.key), raga.spellings.join(", "))),
  );
  fill(
    document.getElementById("singer-names"),
    Object.keys(info.singers).map((name) => option(name)),
  );
}

/** `kind` is "raga" or "singer". */
export const nameInput = (kind, properties = {}) =>
  el("input", { list: `${kind}-names`, autocomplete: "off", spellcheck: false, ...properties });

/** What to send to label with a candidate: a key tells Carnatic from Hindustani Todi. */
export const labelValue = ({ key, name }) => (catalogue.has(key) ? key : name);

export const traditionOf = (key) => (catalogue.has(key) ? capitalised(catalogue.get(key).tradition) : null);

export const fullName = (key) => `${catalogue.get(key).name} (${traditionOf(key)})`;

/** The names of the 12 semitones, and those in the raga's scale: all, if the raga is unknown. */
export function svarasOf(key, { isSure = true } = {}) {
  const raga = catalogue.get(key);
  const steps = raga && isSure ? [...raga.ascent, ...raga.descent] : [...PLAIN_SVARAS.keys()];
  return { names: raga?.svara_names ?? PLAIN_SVARAS, scale: new Set(steps.map((step) => (step + 24) % 12)) };
}
