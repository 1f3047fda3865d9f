// One question of the review: a passage, and the names to choose from.

import { bar } from "./answers.js";
import { get } from "./api.js";
import { hold } from "./changes.js";
import { button, el, field, fill, form, waiting } from "./dom.js";
import { excerpt } from "./excerpt.js";
import { asSeen, giveLabels, labelsAt } from "./labelling.js";
import { passageLink } from "./links.js";
import { revision } from "./live.js";
import { labelled, mark } from "./marks.js";
import { labelValue, nameInput, traditionOf } from "./names.js";
import { playButton } from "./player.js";
import { spanToLabel } from "./review-queue.js";
import { fileName, folderName, percent, spanText } from "./words.js";

const [MOST_SUGGESTIONS, LEAST_SUGGESTED] = [3, 0.05];
const ASKING = { raga: "Which raga is this?", singer: "Who sings?" };

const askedBy = ({ isDoubtful, label, seen }) => JSON.stringify([isDoubtful, label, seen]);

export class Question {
  #picture = el(".excerpt-place");
  #choices = el("ul.choices");
  #caution = el("p.caution", { hidden: true });
  #answers;
  #asked;
  #seen;
  #offered = null;
  #turn = 0;

  constructor(entry, signal) {
    const { kind, recording, path, reason, label, isDoubtful } = entry;
    Object.assign(this, { entry, signal, span: spanToLabel(entry) });
    this.passage = {
      recording,
      path,
      start_s: entry.listen_start_s,
      end_s: entry.listen_end_s,
      failsQuietly: true,
    };
    [this.#asked, this.#seen] = [askedBy(entry), entry.seen];
    this.play = playButton(this.passage);
    this.input = nameInput(kind, { required: true });
    const typed = form(
      ".row",
      () => this.#answer(this.input.value),
      field(`Another ${kind}`, this.input),
      el("button", `Label ${this.span ? spanText(this.span) : "the whole recording"}`),
    );
    const yes = button([el("kbd", "Y"), el(".grow", "Yes, it is ", el("bdi", label?.value))], () =>
      this.confirm(),
    );
    this.#answers = el("", isDoubtful && el("ul.choices", el("li", yes)), this.#choices, typed);
    this.content = [
      el("h2", isDoubtful ? "Is this label right?" : ASKING[kind], " ", label && mark(labelled(label))),
      el("p.help", reason),
      el(
        ".row",
        this.play,
        el(
          ".grow",
          el("a.name", { href: passageLink(this.passage), title: path }, fileName(path)),
          el("small", `${spanText(this.passage)} · ${folderName(path)}`),
        ),
      ),
      this.#picture,
      this.#caution,
      this.#answers,
    ];
    this.#offer(entry.revision === revision || isDoubtful ? entry.suggestions : null);
    this.refresh();
  }

  /** Choosing the questions anew may give the entry another label to doubt, or none. */
  get isStillAsked() {
    return this.#asked === askedBy(this.entry);
  }

  /** Counted from 0. */
  choose(rank) {
    if (this.#offered?.[rank]) this.#answer(labelValue(this.#offered[rank]));
  }

  confirm() {
    const { isDoubtful, label } = this.entry;
    if (isDoubtful) this.#answer(labelValue({ key: label.key, name: label.value }));
  }

  /** Shows what has happened to the recording since the questions were chosen. */
  async refresh() {
    const [{ kind, recording, isDoubtful }, turn] = [this.entry, ++this.#turn];
    const isWanted = () => turn === this.#turn && !this.signal.aborted;
    try {
      const { entry: listed, silent_because } = await get(`recordings/${recording}`);
      if (!isWanted()) return;
      fill(this.#picture, excerpt(this.passage, listed, this.signal));
      this.play.hidden = Boolean(silent_because);
      const now = labelsAt(listed.labels, [kind], this.span);
      const isSame = String(asSeen(now)) === String(asSeen(this.#seen));
      const marks = now.length ? now.map((label) => mark(labelled(label))) : "it has no label now";
      this.#warn(isSame ? silent_because : ["This has been changed elsewhere: ", marks], {
        isClosed: !isSame,
      });
      if (!isSame) return;
      const isCurrent = this.entry.revision === revision || isDoubtful;
      const suggestions = isCurrent ? this.entry.suggestions : await this.#suggestionsNow();
      if (isWanted()) this.#offer(suggestions);
    } catch (error) {
      if (isWanted()) this.#warn(error.message, { isClosed: true });
    }
  }

  /** Choosing the whole queue again after each answer would take too long. */
  async #suggestionsNow() {
    const result = await get(`recordings/${this.entry.recording}/query`, {
      ...this.span,
      top: MOST_SUGGESTIONS,
      quick: true,
    });
    return result[this.entry.kind].candidates.filter(({ probability }) => probability >= LEAST_SUGGESTED);
  }

  #warn(text, { isClosed }) {
    fill(this.#caution, text).hidden = !text;
    this.#answers.hidden = isClosed;
  }

  /** Null while they are not known. */
  #offer(suggestions) {
    const values = (list) => String(list?.map(labelValue));
    if (this.#offered && values(suggestions) !== values(this.#offered)) hold();
    this.#offered = suggestions;
    const rows = suggestions?.map(({ name, key, probability }, rank) => {
      const text = el(".grow", el("bdi", name), " ", el("small", traditionOf(key)), bar(probability));
      const content = [el("kbd", rank + 1), text, el("span.figure", percent(probability))];
      return el(
        "li",
        button(content, () => this.choose(rank)),
      );
    });
    fill(this.#choices, rows ?? el("li", waiting("Listening…")));
  }

  #answer(value) {
    const { entry } = this;
    if (!this.#answers.hidden)
      giveLabels({ ...entry, labels: this.#seen }, { [entry.kind]: value }, this.span, entry);
  }
}
