// What a recording's page and a dropped file's have in common: the stage, the answers and the searches.

import { itemCard } from "./answers.js";
import { button, el, empty, fill, fillWhenReady, refill, waiting } from "./dom.js";
import { onKeys } from "./keys.js";
import { oneAtATime } from "./live.js";
import { legend } from "./marks.js";
import { matchList, similarList } from "./passages.js";
import { onTick } from "./player.js";
import { spanOf } from "./spans.js";
import { renditionLists } from "./renditions.js";
import { Stage } from "./stage.js";
import { SvaraNotes } from "./svara-notes.js";
import { lanesOf, tunedItem } from "./timeline.js";
import { count, spanText } from "./words.js";

const [SHORTEST_PHRASE_S, LONGEST_PHRASE_S] = [0.5, 30];

export class Desk {
  /** Called when the selection changes. */
  onSelect = () => {};
  /** What an item's card can do. */
  actions = { visit: (item) => this.visit(item), hear: (span) => this.hear(span) };
  answers = el("section.card");
  /** The svaras of the first stretch, phrase by phrase. */
  notation = el("section.card", waiting("Writing down the svaras…"));
  #tools = el(".row.grow");
  #heading = el("h2", "Sounds alike");
  #renditions = el("section.card.renditions");
  #found = el("");
  #play = button("Play", () => this.stage.toggle(), { className: "primary steady", title: "Space" });
  /** The search whose results are shown, as `{ verb, span }`. */
  #search = null;
  #isOpen = [];
  #hasResult = false;

  /** `ask(verb, span)` puts "query", "find" or "transcribe" to the server. The rest is for the stage. */
  constructor({ ask, kept, stretch_s, ...staged }) {
    const { duration_s, signal } = staged;
    const transcribe = (span) => ask("transcribe", span);
    this.notes = new SvaraNotes({ transcribe, stretch_s, duration_s, onLoad: () => this.#showNotes() });
    this.stage = new Stage({ ...staged, notes: this.notes });
    Object.assign(this, { ask, signal });
    this.toolbar = el(".row.toolbar", this.#tools, this.stage.zoomButtons);
    this.results = el("", this.#renditions, el("section.card.results", this.#heading, this.#found));
    this.stage.onSelect = () => {
      this.#showTools();
      this.onSelect();
    };
    this.#showTools();
    onTick(() => {
      const caption = this.stage.isPlaying ? "Pause" : "Play";
      if (this.#play.textContent !== caption) this.#play.textContent = caption;
    }, this.signal);
    onKeys({ f: () => this.findPhrase(), s: () => this.#findSimilar() }, this.signal);
    this.#keepIn(kept);
  }

  get hasSearched() {
    return this.#search !== null;
  }

  #keepIn(kept) {
    const { stage } = this;
    if (kept.desk) {
      const { selection, window, search, isOpen } = kept.desk;
      [stage.selection, stage.window, this.#isOpen] = [selection, window, isOpen];
      this.#showTools();
      if (search) this.#start(search, { scroll: false });
    }
    this.signal.addEventListener("abort", () => {
      const { selection, window } = stage;
      kept.desk = { selection, window, search: this.#search, isOpen: this.#openCards() };
    });
  }

  #openCards() {
    const cards = [...this.answers.querySelectorAll("details")];
    return cards.length ? cards.map((card) => card.open) : this.#isOpen;
  }

  /** `result` is a query's. Without one, the catalogue's `items` are drawn. `tracks` are always the catalogue's. */
  show({ result, items = result.items, tracks = [], labels }) {
    const lanes = lanesOf({ items, segments: result?.segments ?? [], tracks }, labels);
    if (result) this.notes.restOn([items.map((item) => [spanOf(item), item.tonic_hz]), lanes.Content]);
    this.stage.update(
      items.map((item) => tunedItem(item, labels)),
      lanes,
    );
    if (!result) return;
    const wasOpen = this.#openCards();
    const cards = items.map((item, at) =>
      itemCard(item, labels, this.actions, { isOpen: wasOpen[at] ?? !at }),
    );
    const heading = el("h2", items.length > 1 ? count(items.length, "item") : "What is heard");
    refill(this.answers, el(".row.spread", heading, legend()), cards);
    refill(this.#renditions, renditionLists(result, this.actions));
    if (!this.#search) refill(this.#found, similarList(result.similar));
    else if (this.#hasResult) this.#searchAgain();
    this.#hasResult = true;
    this.#showNotes();
  }

  showProblem(text) {
    fill(this.answers, empty(text));
  }

  visit(span) {
    this.stage.select(spanOf(span));
    this.stage.reveal(span);
    this.stage.element.scrollIntoView({ block: "nearest" });
  }

  hear(span) {
    this.stage.select(span);
    this.stage.reveal(span);
    this.stage.play(span);
  }

  #showNotes() {
    this.stage.paint();
    const phrases = this.notes.firstPhrases?.map((notes) => {
      const span = { start_s: notes[0].start_s, end_s: notes.at(-1).end_s };
      return button(this.stage.spell(notes), () => this.hear(span), { title: spanText(span) });
    });
    if (phrases)
      refill(
        this.notation,
        el("h2", "Svaras"),
        phrases.length ? el(".row.phrases", phrases) : empty("None was heard."),
      );
  }

  /** The selection, or all of a recording that is no longer than a phrase. */
  get #phrase() {
    const span = this.stage.selection ?? this.stage.whole;
    const length_s = span.end_s - span.start_s;
    return length_s >= SHORTEST_PHRASE_S && length_s <= LONGEST_PHRASE_S ? span : null;
  }

  #showTools() {
    const { selection, source } = this.stage;
    const title = this.#phrase
      ? "In any key (F)"
      : `Select ${SHORTEST_PHRASE_S} to ${LONGEST_PHRASE_S} seconds`;
    const hint = source ? "Click to play from there. Drag to select." : "Drag to select.";
    refill(
      this.#tools,
      source && this.#play,
      button("Find this phrase", () => this.findPhrase(), { disabled: !this.#phrase, title }),
      button("Find similar", () => this.#findSimilar(), { title: "In melody and in voice (S)" }),
      selection
        ? [
            el("span.figure.selection", spanText(selection)),
            button("×", () => this.stage.select(null), { className: "quiet", ariaLabel: "Select nothing" }),
          ]
        : el("small", hint),
    );
  }

  findPhrase({ scroll = true } = {}) {
    if (this.#phrase) this.#start({ verb: "find", span: this.#phrase }, { scroll });
  }

  #findSimilar() {
    this.#start({ verb: "query", span: this.stage.selection }, { scroll: true });
  }

  async #start(search, { scroll }) {
    const { verb, span } = (this.#search = search);
    const similar = span ? `Sounds like ${spanText(span)}` : "Sounds alike";
    fill(this.#heading, verb === "find" ? `The phrase at ${spanText(span)}` : similar);
    await this.#showFound("Searching…");
    if (scroll) this.#found.querySelector("li, p")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  #searchAgain = oneAtATime(() => this.#showFound());

  #showFound(meanwhile) {
    const { verb, span } = this.#search;
    const list = (found) => (verb === "find" ? matchList(found, this.signal) : similarList(found.similar));
    return fillWhenReady(this.#found, meanwhile, this.ask(verb, span ?? {}).then(list));
  }
}
