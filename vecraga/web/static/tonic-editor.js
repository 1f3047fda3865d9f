// Correcting a tonic by ear against a drone, and by eye as the svara lines move.

import { button, el, fill, form } from "./dom.js";
import { spanOf } from "./spans.js";
import { Tuner } from "./tuner.js";
import { USUAL_TONIC_HZ, spanText, tonicText } from "./words.js";

export class TonicEditor {
  element = el("");
  #tuner = null;

  /** `save(tonic_hz, span)` resolves to whether it was saved. */
  constructor(stage, save, signal) {
    Object.assign(this, { stage, save });
    signal.addEventListener("abort", () => this.close());
  }

  open(item) {
    this.close();
    const tuner = new Tuner(`Sa for ${spanText(item)}`, item.tonic_hz ?? USUAL_TONIC_HZ, (tonic_hz) => {
      this.stage.trial = { ...spanOf(item), tonic_hz };
      this.stage.paint();
    });
    const runnerUp_hz = item.runner_up?.tonic_hz;
    const submit = async () => (await this.save(tuner.tonic_hz, item)) && this.close();
    const controls = form(
      ".row.tuner",
      submit,
      tuner.controls,
      runnerUp_hz &&
        button(`Try ${tonicText(runnerUp_hz)}`, () => (tuner.tonic_hz = runnerUp_hz), {
          title: "The second guess",
        }),
      el(".grow"),
      el("button.primary", "Save tonic"),
      button("Cancel", () => this.close()),
    );
    fill(this.element, controls);
    this.#tuner = tuner;
    tuner.sound(true);
  }

  close() {
    this.#tuner?.sound(false);
    this.#tuner = this.stage.trial = null;
    fill(this.element);
    this.stage.paint();
  }
}
