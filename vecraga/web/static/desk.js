// What a recording's page and a dropped file's have in common: the stage, the answers and the searches.

import { itemCard } from "./answers.js";
import { button, el, empty, fill, fillWhenReady } from "./dom.js";
import { onKeys } from "./keys.js";
import { legend } from "./marks.js";
import { matchList, similarList } from "./passages.js";
import { onTick } from "./player.js";
import { Stage } from "./stage.js";
import { lanesOf, spanOf, tunedItem } from "./timeline.js";
import { count, spanText } from "./words.js";

const [SHORTEST_PHRASE_S, LONGEST_PHRASE_S] = [0.5, 30];

export class Desk {
  /** Called when the selection changes. */
  onSelect = () => {};
  /** What an item's card can do. */
  actions = { visit: (item) => this.visit(item) };
  answers = el("section.card");
  #tools = el(".row.grow");
  #heading = el("h2", "Sounds alike");
  #found = el("");
  #play = button("Play", () => this.stage.toggle(), { className: "primary steady", title: "Space" });
  #hasSearched = false;

  /** `ask(route, span)` puts "query" or "find" to the server. The rest is for the stage. */
  constructor({ ask, ...staged }) {
    this.stage = new Stage(staged);
    Object.assign(this, { ask, signal: staged.signal });
    this.toolbar = el(".row.toolbar", this.#tools, this.stage.zoomButtons);
    this.results = el("section.card.results", this.#heading, this.#found);
    this.stage.onSelect = () => {
      this.#showTools();
      this.onSelect();
    };
    this.#showTools();
    onTick(() => {
      const caption = this.stage.isPlaying ? "Pause" : "Play";
      if (this.#play.textContent !== caption) this.#play.textContent = caption;
    }, this.signal);
    onKeys({ f: () => this.#findPhrase(), s: () => this.#findSimilar() }, this.signal);
  }

  /** `result` is a query's. Without one, the catalogue's `items` are drawn. */
  show({ result, items = result.items, labels }) {
    const lanes = lanesOf({ items, segments: result?.segments ?? [] }, labels);
    this.stage.update(
      items.map((item) => tunedItem(item, labels)),
      lanes,
    );
    if (!result) return;
    const wasOpen = [...this.answers.querySelectorAll("details")].map((card) => card.open);
    const cards = items.map((item, at) =>
      itemCard(item, labels, this.actions, { isOpen: wasOpen[at] ?? !at }),
    );
    const heading = el("h2", items.length > 1 ? count(items.length, "item") : "What is heard");
    fill(this.answers, el(".row.spread", heading, legend()), cards);
    if (!this.#hasSearched) fill(this.#found, similarList(result.similar));
  }

  showProblem(text) {
    fill(this.answers, empty(text));
  }

  visit(span) {
    this.stage.select(spanOf(span));
    this.stage.reveal(span);
    this.stage.element.scrollIntoView({ block: "nearest" });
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
    fill(
      this.#tools,
      source && this.#play,
      button("Find this phrase", () => this.#findPhrase(), { disabled: !this.#phrase, title }),
      button("Find similar", () => this.#findSimilar(), { title: "In melody and in voice (S)" }),
      selection
        ? [
            el("span.figure.selection", spanText(selection)),
            button("×", () => this.stage.select(null), { className: "quiet", ariaLabel: "Select nothing" }),
          ]
        : el("small", hint),
    );
  }

  #findPhrase() {
    const span = this.#phrase;
    if (!span) return;
    this.#search(
      `The phrase at ${spanText(span)}`,
      this.ask("find", span).then((found) => matchList(found, this.signal)),
    );
  }

  #findSimilar() {
    const span = this.stage.selection;
    const found = this.ask("query", span ?? {}).then(({ similar }) => similarList(similar));
    this.#search(span ? `Sounds like ${spanText(span)}` : "Sounds alike", found);
  }

  async #search(heading, content) {
    this.#hasSearched = true;
    fill(this.#heading, heading);
    await fillWhenReady(this.#found, "Searching…", content);
    this.#found.querySelector("li, p")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
}
