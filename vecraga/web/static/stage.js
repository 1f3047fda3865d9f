// The timeline and contour of one recording. Click to play, drag to select, scroll and pinch to move about.

import { button, clamp, drag, el, keepPainted } from "./dom.js";
import { onKeys } from "./keys.js";
import * as player from "./player.js";
import { IS_NARROW, LEFT, RIGHT, drawOverview, drawScore } from "./score-drawing.js";
import { itemAt } from "./timeline.js";
import { svaraText } from "./words.js";

const [FIRST_WINDOW_S, SHORTEST_WINDOW_S, STEP_S] = [IS_NARROW ? 8 : 20, 2, 5];
export const LEAST_DRAG_PIXELS = 4;
const LEAST_PIXELS_PER_S_FOR_NOTES = 16;

export class Stage {
  selection = null;
  /** A span with a `tonic_hz`, while that is being tried. */
  trial = null;
  onSelect = () => {};
  /** Called when the window or the playhead has moved. */
  onMove = () => {};
  /** Lies over the score, for things that `place` puts at a time. */
  overlay = el(".overlay");
  #items = [];
  #lanes = { Raga: [], Singer: [], Content: [] };
  #cursor_s = 0;
  #followed_s = null;
  #canvas = el("canvas.score", { role: "img", ariaLabel: "Timeline and pitch contour on svara lines" });
  #overview = el("canvas.overview", { role: "img", ariaLabel: "The whole recording" });
  #marks = {
    playhead: el(".playhead"),
    selected: el(".selected"),
    window: el(".window"),
    at: el(".playhead"),
  };

  /** `source` is what the player plays, or null where there is no sound. `notes` are its `SvaraNotes`. */
  constructor({ contour, duration_s, source, notes, signal }) {
    Object.assign(this, { contour, duration_s, source, notes });
    this.whole = { start_s: 0, end_s: duration_s };
    this.window = { start_s: 0, end_s: Math.min(duration_s, FIRST_WINDOW_S) };
    const { playhead, selected, window, at } = this.#marks;
    this.element = el(
      ".stage",
      el(".layers", this.#canvas, selected, playhead, this.overlay),
      el(".layers", this.#overview, window, at),
    );
    this.zoomButtons = el(
      ".joined",
      button("−", () => this.#zoom(2), { ariaLabel: "Zoom out" }),
      button("+", () => this.#zoom(0.5), { ariaLabel: "Zoom in" }),
      button("All", () => this.#show(0, duration_s)),
    );
    this.#listen(signal);
    keepPainted(this.#canvas, () => this.#paintAll(), signal);
  }

  get position_s() {
    return (this.source && player.positionIn(this.source)) ?? this.#cursor_s;
  }

  get isPlaying() {
    return Boolean(this.source) && player.isLoaded(this.source) && player.isPlaying();
  }

  update(items, lanes) {
    [this.#items, this.#lanes] = [items, lanes];
    this.#paintAll();
  }

  /** Where the old selection was being played, or repeated, the new one takes its place. */
  select(span, old = this.selection) {
    const { source } = this;
    if (
      source &&
      player.isLoaded(source) &&
      (player.isLooping() || (old && player.isCurrent({ ...source, ...old })))
    )
      player.confine({ ...source, ...span });
    this.#mark(span);
  }

  #mark(span) {
    this.selection = span;
    this.#placeMarks();
    this.onSelect();
  }

  /** The svaras of these notes, spelled as in their items. */
  spell(notes) {
    return notes.map((note) => svaraText(itemAt(this.#items, note.start_s).names, note.semitone)).join(" ");
  }

  /** Brings a span into sight: all of a phrase, or the start of something longer. */
  reveal({ start_s, end_s }) {
    const length_s = end_s - start_s;
    const shown_s =
      length_s > 2 * FIRST_WINDOW_S ? FIRST_WINDOW_S : Math.max(FIRST_WINDOW_S / 2, 1.5 * length_s);
    this.#cursor_s = start_s;
    this.#show(start_s - Math.max(1, (shown_s - length_s) / 2), shown_s);
  }

  /** Puts a time in the middle, unless it is in sight. */
  bringIntoSight(time_s) {
    if (time_s <= this.window.start_s || time_s >= this.window.end_s) this.#show(time_s - this.#shown_s / 2);
  }

  play(span) {
    this.#cursor_s = span.start_s;
    if (this.source) player.play({ ...this.source, ...span });
    this.#placeMarks();
  }

  toggle() {
    const isPausedInSelection =
      this.source && this.selection && player.isCurrent({ ...this.source, ...this.selection });
    if (this.isPlaying || isPausedInSelection) player.toggle();
    else
      this.play(this.selection ?? { start_s: this.position_s < this.duration_s - 0.1 ? this.position_s : 0 });
  }

  paint() {
    if (!this.#canvas.clientWidth) return;
    const { contour, window, trial } = this;
    const hasRoom = (this.#canvas.clientWidth - LEFT - RIGHT) / this.#shown_s >= LEAST_PIXELS_PER_S_FOR_NOTES;
    const notes = hasRoom && !trial ? this.notes.within(window) : [];
    drawScore(this.#canvas, { contour, items: this.#items, lanes: this.#lanes, notes, window, trial });
    this.#canvas.ariaDescription = this.spell(notes);
    this.#placeMarks();
  }

  #paintAll() {
    if (!this.#overview.clientWidth) return;
    drawOverview(this.#overview, { contour: this.contour, lanes: this.#lanes, whole: this.whole });
    this.paint();
  }

  /** Lays an element over a span, or hides it if that is out of sight. */
  place(element, span, within = this.window) {
    const share = (time_s) => (time_s - within.start_s) / (within.end_s - within.start_s);
    element.hidden = !span || span.end_s < within.start_s || span.start_s > within.end_s;
    if (element.hidden) return;
    const [from, to] = [span.start_s, span.end_s].map((time_s) => clamp(share(time_s), 0, 1));
    const width = this.#canvas.clientWidth - LEFT - RIGHT;
    Object.assign(element.style, { left: `${LEFT + from * width}px`, width: `${(to - from) * width}px` });
  }

  #placeMarks() {
    const now = this.source && { start_s: this.position_s, end_s: this.position_s };
    this.place(this.#marks.playhead, now);
    this.place(this.#marks.selected, this.selection);
    this.place(this.#marks.window, this.window, this.whole);
    this.place(this.#marks.at, now, this.whole);
    this.onMove();
  }

  get #shown_s() {
    return this.window.end_s - this.window.start_s;
  }

  #show(from_s, length_s = this.#shown_s) {
    const shown_s = Math.min(this.duration_s, Math.max(length_s, SHORTEST_WINDOW_S));
    const start_s = clamp(from_s, 0, this.duration_s - shown_s);
    this.window = { start_s, end_s: start_s + shown_s };
    this.paint();
  }

  #zoom(factor, fixed_s = clamp(this.position_s, this.window.start_s, this.window.end_s)) {
    const scale = Math.max(factor, SHORTEST_WINDOW_S / this.#shown_s);
    this.#show(fixed_s - (fixed_s - this.window.start_s) * scale, this.#shown_s * scale);
  }

  /** Turns the page when the playhead leaves it, unless the user has gone to look elsewhere. */
  #follow() {
    const isShown = (time_s) => time_s >= this.window.start_s && time_s <= this.window.end_s;
    const now_s = this.source && player.positionIn(this.source);
    const before_s = this.#followed_s ?? now_s;
    this.#followed_s = now_s;
    if (now_s === null) return this.#placeMarks();
    this.#cursor_s = now_s;
    if (!isShown(now_s) && (isShown(before_s) || Math.abs(now_s - before_s) > 1))
      this.#show(now_s - 0.03 * this.#shown_s);
    else this.#placeMarks();
  }

  #step(by_s) {
    const time_s = clamp(this.position_s + by_s, 0, this.duration_s);
    if (this.source && player.isLoaded(this.source)) return player.seek(time_s);
    this.#cursor_s = time_s;
    this.#show(this.window.start_s + by_s);
  }

  timeAt(event, within = this.window) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    const share = (event.clientX - left - LEFT) / (width - LEFT - RIGHT);
    return clamp(within.start_s + share * (within.end_s - within.start_s), 0, this.duration_s);
  }

  /** A mark beyond the selection's other end starts a new selection. */
  #markStart() {
    const { end_s } = this.selection?.end_s > this.position_s ? this.selection : this.whole;
    this.select(between(this.position_s, end_s));
  }

  #markEnd() {
    const { start_s } = this.selection?.start_s < this.position_s ? this.selection : this.whole;
    this.select(between(start_s, this.position_s));
  }

  #listen(signal) {
    this.#canvas.onpointerdown = (down) => {
      if (down.button) return;
      const [from_s, old] = [this.timeAt(down), this.selection];
      let isDrag = false;
      document.activeElement.blur();
      drag(down, {
        move: (event) => {
          isDrag ||= Math.abs(event.clientX - down.clientX) > LEAST_DRAG_PIXELS;
          if (isDrag) this.#mark(between(from_s, this.timeAt(event)));
        },
        drop: () => {
          if (isDrag) return this.select(this.selection, old);
          if (down.shiftKey) return this.select(between(old?.start_s ?? this.position_s, from_s));
          this.select(null);
          this.play({ start_s: from_s });
        },
      });
    };
    this.#overview.onpointerdown = (down) => {
      const move = (event) => this.#show(this.timeAt(event, this.whole) - this.#shown_s / 2);
      move(down);
      drag(down, { move });
    };
    this.#canvas.onwheel = (event) => {
      const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
      if (event.ctrlKey || event.metaKey)
        this.#zoom(Math.exp(clamp(event.deltaY, -30, 30) / 100), this.timeAt(event));
      else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.#show(this.window.start_s + (sideways / this.#canvas.clientWidth) * this.#shown_s);
      } else return;
      event.preventDefault();
    };
    player.onTick(() => this.#follow(), signal);
    const keys = {
      " ": () => this.toggle(),
      ArrowLeft: () => this.#step(-STEP_S),
      ArrowRight: () => this.#step(STEP_S),
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      "[": () => this.#markStart(),
      "]": () => this.#markEnd(),
      Escape: () => this.select(null),
    };
    onKeys(keys, signal);
  }
}

function between(...edges_s) {
  const [start_s, end_s] = edges_s.map((time_s) => Math.round(100 * time_s) / 100).sort((a, b) => a - b);
  return end_s > start_s ? { start_s, end_s } : null;
}
