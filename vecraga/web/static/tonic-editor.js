// Correcting a tonic by ear against a drone, and by eye as the svara lines move.

import { button, choice, clamp, el, field, fill, form } from "./dom.js";
import { Drone, FIRST_STRINGS } from "./drone.js";
import { overlap_s } from "./timeline.js";
import { USUAL_TONIC_HZ, centsToHz, hzToCents, noteName, spanText, tonicText } from "./words.js";

const [LOWEST_CENTS, HIGHEST_CENTS] = [1200, 6000]; // A1 to A5

export class TonicEditor {
  element = el("");
  #drone = null;

  /** `save(tonic_hz, span)` resolves to whether it was saved. */
  constructor(stage, save, signal) {
    Object.assign(this, { stage, save });
    signal.addEventListener("abort", () => this.close());
  }

  open(item) {
    this.close();
    let cents = hzToCents(item.tonic_hz ?? USUAL_TONIC_HZ);
    const semitones = Array.from(
      { length: (HIGHEST_CENTS - LOWEST_CENTS) / 100 + 1 },
      (_, at) => LOWEST_CENTS + 100 * at,
    );
    const note = choice(Object.fromEntries(semitones.map((each) => [each, noteName(each)])));
    const fine = el("input", { type: "range", min: -50, max: 50 });
    const level = el("input", { type: "range", min: 0, max: 1, step: "any", value: 0.6 });
    const first = el(
      "select",
      Object.keys(FIRST_STRINGS).map((svara) => el("option", svara)),
    );
    const reading = el("output");
    this.#drone = new Drone(centsToHz(cents), level.valueAsNumber);

    const tune = (to, semitone = Math.round(clamp(to, LOWEST_CENTS, HIGHEST_CENTS) / 100) * 100) => {
      cents = clamp(to, LOWEST_CENTS, HIGHEST_CENTS);
      [note.value, fine.value] = [semitone, cents - semitone];
      reading.value = `${centsToHz(cents).toFixed(1)} Hz`;
      this.#drone.tune(centsToHz(cents), first.value);
      this.stage.trial = { covers: (other) => overlap_s(item, other) > 0, tonic_hz: centsToHz(cents) };
      this.stage.paint();
    };
    note.oninput = fine.oninput = () => tune(Number(note.value) + fine.valueAsNumber, Number(note.value));
    first.oninput = () => tune(cents);
    level.oninput = () => this.#drone.setLevel(level.valueAsNumber);
    const runnerUp_hz = item.runner_up?.tonic_hz;
    const submit = async () => (await this.save(centsToHz(cents), item)) && this.close();
    const controls = form(
      ".row.tonic-editor",
      submit,
      field(`Sa for ${spanText(item)}`, el(".row", note, reading)),
      el(
        ".joined",
        button("♭", () => tune(cents - 100), { ariaLabel: "A semitone down" }),
        button("♯", () => tune(cents + 100), { ariaLabel: "A semitone up" }),
      ),
      field("Fine tuning", fine),
      field("Drone", level),
      field("First string", first),
      runnerUp_hz &&
        button(`Try ${tonicText(runnerUp_hz)}`, () => tune(hzToCents(runnerUp_hz)), {
          title: "The second guess",
        }),
      el(".grow"),
      el("button.primary", "Save tonic"),
      button("Cancel", () => this.close()),
    );
    fill(this.element, controls);
    tune(cents);
  }

  close() {
    this.#drone?.stop();
    this.#drone = this.stage.trial = null;
    fill(this.element);
    this.stage.paint();
  }
}
