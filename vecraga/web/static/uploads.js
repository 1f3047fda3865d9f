// Asking about audio that is not in the library: a dropped file, or a take from the microphone.

import { upload } from "./api.js";
import { Desk } from "./desk.js";
import { button, el, fillWhenReady } from "./dom.js";
import { passageLink } from "./links.js";
import { onChange, oneAtATime, revision } from "./live.js";
import { capitalised, plain, timeText } from "./words.js";

/** Each question analyses the audio anew, so a longer file is asked about again only at the user's wish. */
const SHORT_S = 300;

export class Upload {
  #answer = null;
  #revision;

  /** `href` is its place on the page. `tonic` is its Sa, if that is known. */
  constructor(file, { href, tonic }) {
    Object.assign(this, { file, tonic, source: { url: URL.createObjectURL(file), path: file.name, href } });
  }

  ask = (verb, span) => upload(verb, this.file, { ...span, tonic: verb === "find" ? null : this.tonic });

  get isStale() {
    return this.#revision !== revision;
  }

  answer({ again = false } = {}) {
    if (again || !this.#answer) {
      [this.#answer, this.#revision] = [this.ask("query"), revision];
      this.#answer.catch(() => (this.#answer = null));
    }
    return this.#answer;
  }
}

/** With `isPhrase`, audio that is short enough is searched for at once. */
export function uploadDesk(uploaded, { kept, signal, isPhrase = false }) {
  const place = el("");
  function content(first) {
    const { contour, duration_s, recording, damage } = first;
    const { source, ask } = uploaded;
    const desk = new Desk({ contour, duration_s, source, ask, kept, signal, stretch_s: SHORT_S });
    const show = (result) => desk.show({ result, labels: result.labels });
    const refresh = oneAtATime(async () => {
      stale.hidden = true;
      show(await uploaded.answer({ again: true }));
    });
    const stale = el(
      "p.caution",
      { hidden: true },
      "The library has changed since this answer. ",
      button("Ask again", refresh),
    );
    const keepUp = () => void (duration_s > SHORT_S ? (stale.hidden = false) : refresh());
    if (isPhrase && !desk.hasSearched) desk.findPhrase({ scroll: false });
    show(first);
    if (uploaded.isStale) keepUp();
    onChange(keepUp, signal);
    const standing = recording
      ? el("a", { href: passageLink({ recording }) }, "already in the library")
      : "not in the library";
    return [
      el(".heading", el("small", `${timeText(duration_s)} · `, standing)),
      damage && el("p.caution", `${capitalised(plain(damage))}.`),
      stale,
      el("section.card", desk.toolbar, desk.stage.element),
      duration_s <= SHORT_S && desk.notation,
      el(".columns", desk.answers, desk.results),
    ];
  }
  const showAnswer = () => fillWhenReady(place, "Listening…", uploaded.answer().then(content));
  showAnswer();
  onChange(() => void (place.querySelector(":scope > .problem") && showAnswer()), signal);
  return place;
}
