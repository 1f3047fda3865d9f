// The svaras sung in a recording, fetched a stretch at a time as they come into sight.

import { overlap_s } from "./spans.js";

export class SvaraNotes {
  #stretches = new Map();
  #basis = null;

  /** `transcribe(span)` asks the server. `onLoad` is called when more notes are known. */
  constructor({ transcribe, stretch_s, duration_s, onLoad }) {
    Object.assign(this, { transcribe, stretch_s, duration_s, onLoad });
  }

  /** Notes rest on the tonics and on where the music is. Those known are dropped when `basis` changes. */
  restOn(basis) {
    if (JSON.stringify(basis) !== this.#basis) this.#stretches = new Map();
    this.#basis = JSON.stringify(basis);
  }

  /** Those known so far. The others are asked for, one stretch at a time. */
  within(span) {
    if (this.#basis === null) return [];
    const [first, stop] = [Math.floor(span.start_s / this.stretch_s), Math.ceil(span.end_s / this.stretch_s)];
    const wanted = Array.from({ length: stop - first }, (_, at) => first + at);
    const lacking = wanted.find((at) => !this.#stretches.has(at));
    if (lacking !== undefined && this.#stretches.values().every(Boolean)) this.#load(lacking);
    return wanted
      .flatMap((at) => this.#stretches.get(at)?.notes ?? [])
      .filter((note) => overlap_s(note, span) > 0);
  }

  /** Of the first stretch, once it is known. */
  get firstPhrases() {
    return this.#stretches.get(0)?.phrases;
  }

  async #load(at) {
    const [stretches, start_s] = [this.#stretches, at * this.stretch_s];
    stretches.set(at, null);
    try {
      stretches.set(
        at,
        await this.transcribe({ start_s, end_s: Math.min(start_s + this.stretch_s, this.duration_s) }),
      );
    } catch {
      return stretches.delete(at); // the contour serves without them, and the next look tries again
    }
    this.onLoad();
  }
}
