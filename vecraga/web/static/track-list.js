// A recording's items as a track list: their cuts, their fields and their files.

import { download } from "./api.js";
import { hold } from "./changes.js";
import { CutHandles } from "./cut-handles.js";
import { addCut, canCutAt, clearCuts, cutsOf, removeCut } from "./cutting.js";
import { button, el, refill } from "./dom.js";
import { FieldEditor } from "./item-fields.js";
import { onKeys } from "./keys.js";
import { itemMarks } from "./marks.js";
import { playButton } from "./player.js";
import { spanOf } from "./spans.js";
import { itemAt } from "./timeline.js";
import { spanText, timeText } from "./words.js";

export class TrackList {
  element = el("section.card");
  #cut = button("", () => this.#cutHere(), { title: "Start a new item at the playhead (C)" });
  #subject = null;

  /** `kept.editors` are the open ones. */
  constructor(desk, kept, signal) {
    Object.assign(this, { desk, kept, handles: new CutHandles(desk.stage) });
    kept.editors ??= [];
    desk.stage.onMove = () => this.#follow();
    onKeys({ c: () => this.#cutHere() }, signal);
  }

  /** `subject` is the recording's entry, with its `stamp`. */
  show(subject = this.#subject) {
    const starts = ({ items }) => String(items.map(({ start_s }) => start_s));
    if (this.#subject && starts(subject) !== starts(this.#subject)) hold();
    const { recording, items } = (this.#subject = subject);
    const cuts = [null, ...cutsOf(items)];
    const tools = () =>
      el(
        ".row",
        this.#cut,
        items.some(({ cut_by }) => cut_by) && button("Automatic cuts…", () => clearCuts(subject)),
        button("Download the list", () => download("export", { recording }), { title: "As a CSV sheet" }),
      );
    refill(
      this.element,
      () => el(".row.spread", el("h2", "Track list"), tools()),
      () =>
        el(
          "ol.tracks",
          items.map((item, at) => this.#row(item, cuts[at])),
        ),
    );
    this.handles.show(subject);
    this.#follow();
  }

  #follow() {
    const { position_s } = this.desk.stage;
    const caption = `Cut at ${timeText(position_s)}`;
    if (this.#cut.textContent !== caption) this.#cut.textContent = caption;
    this.#cut.disabled = !canCutAt(this.#subject?.items ?? [], position_s);
    this.handles.place();
  }

  #cutHere() {
    if (!this.#cut.disabled) addCut(this.#subject, this.desk.stage.position_s);
  }

  #row(item, cut) {
    const [subject, { source }] = [this.#subject, this.desk.stage];
    const { number, title, fields } = item;
    const editors = this.kept.editors.filter(({ time_s }) => itemAt(subject.items, time_s) === item);
    for (const editor of editors) editor.show(subject, item, () => this.#close(editor, number));
    const noted = Object.entries(fields).filter(([, text]) => text !== title);
    const action = (text, ariaLabel, onclick, disabled = false) =>
      button(text, onclick, { className: "quiet", ariaLabel, title: ariaLabel, disabled });
    const track = `recordings/${subject.recording}/items/${number}/track`;
    return el(
      "li",
      source && playButton({ ...source, ...spanOf(item) }),
      el(
        ".grow",
        button([`${number}. `, title ? el("bdi", title) : el("i", "Untitled")], () => this.desk.visit(item), {
          className: "name",
          title: "Select it",
        }),
        el("small", [spanText(item), ...noted.map(([name, text]) => `${name}: ${text}`)].join(" · ")),
      ),
      el(
        ".marks",
        itemMarks("raga", item, subject.labels),
        (item.singer ?? item.predicted_singer.name) && itemMarks("singer", item, subject.labels),
      ),
      el(
        ".actions",
        action("Edit", `Edit item ${number}`, () => this.#edit(item, editors[0])),
        action("Move cut", `Move the cut before item ${number}`, () => this.handles.focus(cut), !cut),
        action("Join up", `Join item ${number} to the one before`, () => removeCut(subject, cut), !cut),
        action(
          "Download",
          `Download item ${number}`,
          () => download(track, { stamp: subject.stamp }),
          !source,
        ),
      ),
      editors.map(({ element }) => element),
    );
  }

  #edit(item, editor = new FieldEditor(item)) {
    if (!this.kept.editors.includes(editor)) this.kept.editors.push(editor);
    this.show();
    editor.element.querySelector("input").focus();
  }

  #close(editor, number) {
    this.kept.editors = this.kept.editors.filter((each) => each !== editor);
    this.show();
    this.element.querySelectorAll(".actions")[number - 1]?.firstChild.focus({ preventScroll: true });
  }
}
