// Editing an item's fields: its title, composer, tala and any other.

import { change, isHeld } from "./changes.js";
import { button, el, field, form } from "./dom.js";
import { extent, listed } from "./labelling.js";
import { prompt } from "./prompt.js";
import { capitalised } from "./words.js";

const USUAL = ["title", "composer", "tala"];

/** `fields` maps names to text. An empty one is cleared. Resolves to whether they were saved. */
export function saveFields(subject, item, fields) {
  const names = Object.keys(fields);
  const said = names.map((name) => (fields[name] ? `${name} ${fields[name]}` : `no ${name}`));
  const replaced = names.map((name) => storedIn(item, name)).filter(Boolean);
  const describe = () => [
    `${listed(said)} on ${extent(subject, item)}`,
    replaced.length && `It replaces ${listed(replaced)}.`,
  ];
  const route = `recordings/${subject.recording}/items/${item.number}`;
  return change(route, { fields, stamp: subject.stamp }, { describe });
}

const isSameName = (one, other) => one.toLowerCase() === other.toLowerCase();
const storedIn = ({ fields }, name) =>
  Object.entries(fields).find(([each]) => isSameName(each, name))?.[1] ?? "";

/** It keeps what is typed while the recording changes. An input's default value is the one that was typed over. */
export class FieldEditor {
  #inputs = new Map();
  #name = el("input", { autocomplete: "off", placeholder: "Such as date" });
  #value = el("input", { autocomplete: "off" });
  #other = field("Another field", this.#name);
  #subject;
  #item;

  constructor(item) {
    /** Stands for the item, whose number and ends may change. */
    this.time_s = (item.start_s + item.end_s) / 2;
    this.element = form(
      ".row.item-fields",
      () => this.#save(),
      [this.#other, field("Its value", this.#value)],
      [el("button.primary", "Save"), button("Cancel", () => this.onClose())],
    );
    this.#value.oninput = () => (this.#name.required = Boolean(this.#value.value));
  }

  /** `onClose` is called once it is saved or cancelled. */
  show(subject, item, onClose) {
    [this.#subject, this.#item, this.onClose] = [subject, item, onClose];
    for (const name of [...USUAL, ...subject.items.flatMap(({ fields }) => Object.keys(fields))]) {
      if (this.#inputs.keys().some((each) => isSameName(each, name))) continue;
      this.#inputs.set(name, el("input", { autocomplete: "off" }));
      this.#other.before(field(capitalised(name), this.#inputs.get(name)));
    }
    for (const [name, input] of this.#inputs)
      if (input.value === input.defaultValue) input.value = input.defaultValue = storedIn(item, name);
  }

  async #save() {
    const [subject, item, other] = [this.#subject, this.#item, this.#name.value.trim()];
    const edited = [...this.#inputs].filter(([, input]) => input.value.trim() !== input.defaultValue);
    const fields = new Map(edited.map(([name, input]) => [name, input.value.trim()]));
    if (other && this.#value.value.trim()) fields.set(other, this.#value.value.trim());
    if (!fields.size) return this.onClose();
    if (isHeld()) return;
    const newer = edited
      .filter(([name, input]) => storedIn(item, name) !== input.defaultValue)
      .map(([name]) => `the ${name} is now ${storedIn(item, name) || "empty"}`);
    const question = `Since you began, ${listed(newer)}.`;
    if (newer.length && !(await prompt(question, new Map([[true, "Replace"]])))) return;
    if (await saveFields(subject, item, Object.fromEntries(fields))) this.onClose();
  }
}
