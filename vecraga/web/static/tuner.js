// The controls that choose a Sa, and the drone that sounds it.

import { button, choice, clamp, el, field } from "./dom.js";
import { Drone, FIRST_STRINGS } from "./drone.js";
import { centsToHz, hzToCents, noteName } from "./words.js";

const [LOWEST_CENTS, HIGHEST_CENTS] = [1200, 6000]; // A1 to A5
const SEMITONES = Array.from(
  { length: (HIGHEST_CENTS - LOWEST_CENTS) / 100 + 1 },
  (_, at) => LOWEST_CENTS + 100 * at,
);

export class Tuner {
  #cents;
  #drone = null;
  #note = choice(Object.fromEntries(SEMITONES.map((each) => [each, noteName(each)])));
  #fine = el("input", { type: "range", min: -50, max: 50 });
  #level = el("input", { type: "range", min: 0, max: 1, step: "any", value: 0.6 });
  #first = el(
    "select",
    Object.keys(FIRST_STRINGS).map((svara) => el("option", svara)),
  );
  #reading = el("output");

  /** `onTune` is given each new tonic in Hz, the first too. */
  constructor(caption, tonic_hz, onTune) {
    this.onTune = onTune;
    this.#note.oninput = this.#fine.oninput = () =>
      this.#tune(Number(this.#note.value) + this.#fine.valueAsNumber, Number(this.#note.value));
    this.#first.oninput = () => this.#tune(this.#cents);
    this.#level.oninput = () => this.#drone?.setLevel(this.#level.valueAsNumber);
    this.controls = [
      field(caption, el(".row", this.#note, this.#reading)),
      el(
        ".joined",
        button("♭", () => this.#tune(this.#cents - 100), { ariaLabel: "A semitone down" }),
        button("♯", () => this.#tune(this.#cents + 100), { ariaLabel: "A semitone up" }),
      ),
      field("Fine tuning", this.#fine),
      field("Volume", this.#level),
      field("First string", this.#first),
    ];
    this.tonic_hz = tonic_hz;
  }

  get tonic_hz() {
    return centsToHz(this.#cents);
  }

  set tonic_hz(hz) {
    this.#tune(hzToCents(hz));
  }

  sound(isOn) {
    this.#drone?.stop();
    this.#drone = isOn ? new Drone(this.tonic_hz, this.#level.valueAsNumber) : null;
    this.#drone?.tune(this.tonic_hz, this.#first.value);
  }

  #tune(to, semitone = Math.round(clamp(to, LOWEST_CENTS, HIGHEST_CENTS) / 100) * 100) {
    this.#cents = clamp(to, LOWEST_CENTS, HIGHEST_CENTS);
    [this.#note.value, this.#fine.value] = [semitone, this.#cents - semitone];
    this.#reading.value = `${this.tonic_hz.toFixed(1)} Hz`;
    this.#drone?.tune(this.tonic_hz, this.#first.value);
    this.onTune(this.tonic_hz);
  }
}
