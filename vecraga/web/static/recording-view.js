// A recording's page: listen, look, label and search.

import { get } from "./api.js";
import { change, onChange } from "./changes.js";
import { Desk } from "./desk.js";
import { button, choice, el, field, fill, form, waiting } from "./dom.js";
import { onKeys } from "./keys.js";
import { labelled, mark } from "./marks.js";
import { nameInput } from "./names.js";
import { spanOf } from "./timeline.js";
import { TonicEditor } from "./tonic-editor.js";
import { capitalised, fileName, folderName, spanText, timeText, tonicText } from "./words.js";

const CONTENTS = {
  "": "",
  vocal: "Vocal",
  instrumental: "Instrumental",
  speech: "Speech",
  silence: "Silence",
};
const OUTDATED = "This recording was analysed with other models. Run vecraga ingest --refresh on its folder.";

export async function recordingView({ id, options, signal }) {
  const route = `recordings/${id}`;
  const [detail, contour] = await Promise.all([get(route), get(`${route}/contour`)]);
  const { path, duration_s } = detail.entry;
  const source = detail.silent_because ? null : { recording: id, path };
  const desk = new Desk({
    contour,
    duration_s,
    source,
    signal,
    ask: (verb, span) => get(`${route}/${verb}`, span),
  });
  const label = (values, span, about) =>
    change(`${route}/label`, { ...values, ...(span && spanOf(span)) }, about);
  const tonicEditor = new TonicEditor(
    desk.stage,
    (hz, span) => label({ tonic: hz.toFixed(2) }, span),
    signal,
  );
  const labelList = el("section.card");
  let [items, latest] = [detail.entry.items, 0];

  function tune(item) {
    tonicEditor.open(item);
    const { start_s, end_s } = desk.stage.window;
    if (item.end_s < end_s || item.start_s > start_s) desk.stage.reveal(item);
    scrollTo(0, 0);
  }

  /** For the selection, or else for the item in sight. */
  function tuneHere() {
    const { start_s, end_s } = desk.stage.selection ?? desk.stage.window;
    const item = items.find((each) => (start_s + end_s) / 2 < each.end_s) ?? items.at(-1);
    tonicEditor.open({ ...item, ...desk.stage.selection });
  }

  async function show({ entry, outdated }, turn) {
    showLabels(labelList, entry, desk, (given) => change(`${route}/clear`, given));
    if (!turn || outdated) desk.show({ items: entry.items, labels: entry.labels });
    if (outdated) return desk.showProblem(OUTDATED);
    const result = await get(`${route}/query`).catch((error) => desk.showProblem(error.message));
    if (!result || turn !== latest) return;
    items = result.items;
    desk.show({ result, labels: result.labels });
  }

  Object.assign(desk.actions, { label, tune });
  const labelForm = labelFormFor(desk, label, tuneHere);
  fill(desk.answers, waiting("Listening…"));
  show(detail, latest);
  onChange(async () => show(await get(route), ++latest), signal);
  onKeys({ l: () => labelForm.querySelector("input").focus(), t: tuneHere }, signal);
  const [start_s, end_s] = [Number(options.start), Math.min(Number(options.end), duration_s)];
  if (start_s >= 0 && end_s > start_s) desk.visit({ start_s, end_s });
  return [
    heading(detail),
    el("section.card", desk.toolbar, tonicEditor.element, desk.stage.element, labelForm),
    el(".columns", el("", desk.answers, labelList), desk.results),
  ];
}

function heading({ entry: { path, tags, metadata, duration_s, damage }, silent_because }) {
  const { title, artist, album, date } = tags;
  const noted = Object.entries(metadata).map(([name, text]) => `${name}: ${text}`);
  const facts = [timeText(duration_s), artist, album, date, ...noted, folderName(path)].filter(Boolean);
  return el(
    ".heading",
    el("h1", title ?? fileName(path)),
    el("small", { title: path }, facts.join(" · ")),
    [silent_because, damage && `${capitalised(damage)}.`].map((text) => text && el("p.caution", text)),
  );
}

function labelFormFor(desk, label, tune) {
  const inputs = {
    raga: nameInput("raga"),
    singer: nameInput("singer", { placeholder: "A; B for a duet" }),
    content: choice(CONTENTS),
  };
  const save = el("button.primary");
  function submit() {
    const values = Object.entries(inputs).map(([kind, input]) => [kind, input.value.trim() || null]);
    label(Object.fromEntries(values), desk.stage.selection, element);
  }
  onChange(({ about }) => {
    if (about !== element) return;
    element.reset();
    document.activeElement.blur();
  }, desk.signal);
  const element = form(
    ".row.label-form",
    submit,
    [field("Raga", inputs.raga), field("Singer", inputs.singer), field("Sound", inputs.content), save],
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

function showLabels(place, { labels, duration_s }, desk, clear) {
  const rows = labels.map((label) => {
    const isWhole = label.end_s - label.start_s >= duration_s;
    const text = label.kind === "tonic" ? tonicText(Number(label.value)) : label.value;
    return el(
      "li",
      el("span.kind", capitalised(label.kind)),
      el(".grow", mark({ ...labelled(label), text })),
      isWhole
        ? el("small", "all of it")
        : button(spanText(label), () => desk.visit(label), { className: "quiet figure" }),
      button("Remove", () => clear({ kind: label.kind, ...spanOf(label) }), { className: "quiet" }),
    );
  });
  place.hidden = !rows.length;
  fill(place, el("h2", "Labels"), el("ul.labels", rows));
}
