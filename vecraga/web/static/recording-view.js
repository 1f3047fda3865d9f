// A recording's page: listen, look, label and search.

import { get } from "./api.js";
import { Desk } from "./desk.js";
import { button, choice, el, field, fill, form, refill, waiting } from "./dom.js";
import { saveFields } from "./item-fields.js";
import { onKeys } from "./keys.js";
import { giveLabels, labelText, removeLabel } from "./labelling.js";
import { onChange, oneAtATime } from "./live.js";
import { labelled, mark } from "./marks.js";
import { nameInput } from "./names.js";
import { complain } from "./notice.js";
import { itemAt } from "./timeline.js";
import { TonicEditor } from "./tonic-editor.js";
import { TrackList } from "./track-list.js";
import { showVoices } from "./voices.js";
import { capitalised, fileName, folderName, plain, spanText, timeText } from "./words.js";

const NOTES_STRETCH_S = 60;
const CONTENTS = {
  "": "",
  vocal: "Vocal",
  instrumental: "Instrumental",
  speech: "Speech",
  silence: "Silence",
};
const MOST_ITEMS_AT_ONCE = 4;
const OUTDATED = "This recording was analysed with other models. Run vecraga ingest --refresh on its folder.";

export async function recordingView({ id, options, kept, signal, reopen }) {
  const route = `recordings/${id}`;
  const [first, contour] = await Promise.all([get(route), get(`${route}/contour`)]);
  const { path, duration_s } = first.entry;
  const source = first.silent_because ? null : { recording: id, path };
  const ask = (verb, span) => get(`${route}/${verb}`, span);
  const desk = new Desk({ contour, duration_s, source, ask, kept, signal, stretch_s: NOTES_STRETCH_S });
  let [detail, items] = [first, first.entry.items];
  /** The stamp that the answers were asked for at. */
  let answered;
  const subject = () => ({ ...detail.entry, stamp: detail.stamp });
  const label = (values, span) => giveLabels(subject(), values, span);
  const tonicEditor = new TonicEditor(
    desk.stage,
    (hz, span) => label({ tonic: hz.toFixed(2) }, span),
    signal,
  );
  const [top, labelList, voices] = [el(".heading"), el("section.card"), el("section.card")];
  const tracks = new TrackList(desk, kept, signal);

  function tune(item) {
    tonicEditor.open(item);
    const { start_s, end_s } = desk.stage.window;
    if (item.end_s < end_s || item.start_s > start_s) desk.stage.reveal(item);
    scrollTo(0, 0);
  }

  /** For the selection, or else for the item in sight. */
  function tuneHere() {
    const { start_s, end_s } = desk.stage.selection ?? desk.stage.window;
    const item = itemAt(items, (start_s + end_s) / 2);
    tonicEditor.open({ ...item, ...desk.stage.selection });
  }

  async function showAnswer(options) {
    const { stamp } = detail;
    const result = await ask("query", options).catch((error) => desk.showProblem(error.message));
    if (!result || signal.aborted) return;
    [items, answered] = [result.items, stamp];
    desk.show({ result, tracks: detail.entry.items, labels: detail.entry.labels });
    showVoices(voices, result, desk.actions, (kept.voices ??= {}));
  }

  const showAnswers = oneAtATime(async () => {
    // A concert's timeline should not wait for the evidence and the renditions of every item.
    if (!answered && items.length > MOST_ITEMS_AT_ONCE) await showAnswer({ quick: true });
    if (!signal.aborted) await showAnswer();
  });

  function show() {
    const { entry, outdated } = detail;
    fill(top, heading(detail));
    showLabels(labelList, entry, desk);
    if (detail === first || outdated)
      desk.show({ items: entry.items, tracks: entry.items, labels: entry.labels });
    tracks.show(subject());
    if (outdated) desk.showProblem(OUTDATED);
    else showAnswers();
  }

  const refresh = oneAtATime(async () => {
    const now = await get(route).catch(() => null);
    if (signal.aborted) return;
    if (now?.silent_because !== first.silent_because) return void reopen();
    detail = now;
    show();
  });

  /** An answer may be older than the track list. */
  function giveTitle(span, title) {
    const item = detail.entry.items.find(
      ({ start_s, end_s }) => start_s === span.start_s && end_s === span.end_s,
    );
    if (item && answered === detail.stamp) saveFields(subject(), item, { title });
    else complain(new Error("Nothing was saved: this item has just been changed. Look at it again."));
  }

  Object.assign(desk.actions, { label, tune, giveTitle });
  const labelForm = labelFormFor(desk, label, tuneHere);
  fill(desk.answers, waiting("Listening…"));
  show();
  onChange(refresh, signal);
  // Its drive may have been plugged in, which changes nothing in the library.
  if (!source) addEventListener("focus", refresh, { signal });
  onKeys({ l: () => labelForm.querySelector("input").focus(), t: tuneHere }, signal);
  const [start_s, end_s] = [Number(options.start), Math.min(Number(options.end), duration_s)];
  if (!kept.desk && start_s >= 0 && end_s > start_s) desk.visit({ start_s, end_s });
  return [
    top,
    el("section.card", desk.toolbar, tonicEditor.element, desk.stage.element, labelForm),
    tracks.element,
    el(".columns", el("", desk.answers, voices, labelList), desk.results),
  ];
}

function heading({ entry: { path, tags, items, metadata_spans, duration_s, damage }, silent_because }) {
  const { title, artist, album, date } = tags;
  // The track list has the fields that cover an item.
  const noted = metadata_spans
    .filter(({ kind, value }) => !items.some(({ fields }) => fields[kind] === value))
    .map(({ kind, value }) => `${kind}: ${value}`);
  const facts = [timeText(duration_s), artist, album, date, ...noted, folderName(path)].filter(Boolean);
  return [
    el("h1", title ?? fileName(path)),
    el("small", { title: path }, facts.join(" · ")),
    [silent_because, damage && `${capitalised(plain(damage))}.`].map((text) => text && el("p.caution", text)),
  ];
}

function labelFormFor(desk, label, tune) {
  const inputs = {
    raga: nameInput("raga"),
    singer: nameInput("singer", { placeholder: "A; B for a duet" }),
    content: choice(CONTENTS),
  };
  const save = el("button.primary");
  async function submit() {
    const values = Object.entries(inputs).map(([kind, input]) => [kind, input.value.trim() || null]);
    if (!(await label(Object.fromEntries(values), desk.stage.selection))) return;
    element.reset();
    document.activeElement.blur();
  }
  const element = form(
    ".row.label-form",
    submit,
    [field("Raga", inputs.raga), field("Singer", inputs.singer), field("Content", inputs.content), save],
    el(".grow"),
    button("Correct the tonic…", tune, { title: "Against a drone (T)" }),
  );
  desk.onSelect = () =>
    fill(
      save,
      desk.stage.selection ? `Label ${spanText(desk.stage.selection)}` : "Label the whole recording",
    );
  desk.onSelect();
  return element;
}

function showLabels(place, entry, desk) {
  const rows = entry.labels.map((label) => {
    const isWhole = label.end_s - label.start_s >= entry.duration_s;
    return el(
      "li",
      el("span.kind", capitalised(label.kind)),
      el(".grow", mark({ ...labelled(label), text: labelText(label) })),
      isWhole
        ? el("small", "all of it")
        : button(spanText(label), () => desk.visit(label), { className: "quiet figure" }),
      button("Remove", () => removeLabel(entry, label), { className: "quiet" }),
    );
  });
  place.hidden = !rows.length;
  refill(place, el("h2", "Labels"), el("ul.labels", rows));
}
