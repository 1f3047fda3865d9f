// The catalogue, a page at a time.

import { get } from "./api.js";
import { onChange } from "./changes.js";
import { button, choice, el, empty, field, fill, form } from "./dom.js";
import { passageLink, remember } from "./links.js";
import { labelled, legend, mark, predicted } from "./marks.js";
import { nameInput } from "./names.js";
import { onKeys } from "./keys.js";
import { playButton, toggle } from "./player.js";
import { count, fileName, folderName, hzToCents, noteName, timeText } from "./words.js";

const PAGE_SIZE = 50;
const MOST_MARKS = 3;
const TYPING_PAUSE_MS = 250;

export async function libraryView({ options, signal }) {
  const filters = {
    search: el("input", { type: "search", value: options.search ?? "", placeholder: "Path, title, album…" }),
    raga: nameInput("raga", { type: "search", value: options.raga ?? "" }),
    singer: nameInput("singer", { type: "search", value: options.singer ?? "" }),
    tradition: choice({ "": "Both", carnatic: "Carnatic", hindustani: "Hindustani" }, options.tradition),
    labelled: choice({ "": "All", true: "Labelled", false: "Not labelled" }, options.labelled),
  };
  const [heading, results] = [el("h1"), el(".card.flush")];
  let [offset, latest, loading, timer] = [Number(options.offset) || 0, 0, Promise.resolve()];

  /** One request at a time, and none for what has since been typed over: in a large library each is work. */
  function load(from = offset) {
    const turn = ++latest;
    results.ariaBusy = true;
    loading = loading.catch(() => {}).then(() => turn === latest && !signal.aborted && show(from, turn));
    return loading;
  }

  async function show(from, turn) {
    const asked = Object.fromEntries(
      Object.entries(filters).map(([name, input]) => [name, input.value.trim()]),
    );
    const { total, entries } = await get("recordings", { ...asked, offset: from, limit: PAGE_SIZE });
    if (turn !== latest || signal.aborted) return;
    if (total && !entries.length) return show(0, turn);
    [offset, results.ariaBusy] = [from, null];
    remember("library", { ...asked, offset: offset || null });
    fill(heading, count(total, "recording"));
    const none = Object.values(asked).some(Boolean)
      ? "No recording matches."
      : "Add music with vecraga ingest FOLDER.";
    fill(results, total ? [table(entries), total > PAGE_SIZE && pager(offset, total, load)] : empty(none));
  }

  const controls = form(
    ".row.filters",
    () => load(0),
    Object.entries({
      Search: "search",
      Raga: "raga",
      Singer: "singer",
      Tradition: "tradition",
      Show: "labelled",
    }).map(([caption, name]) => field(caption, filters[name])),
  );
  controls.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(load, TYPING_PAUSE_MS, 0);
  };
  onChange(() => load(), signal);
  onKeys({ " ": toggle, "/": () => filters.search.focus() }, signal);
  await load();
  return [el(".row.spread", heading, legend()), controls, results];
}

function table(entries) {
  const header = ["", "Recording", "Raga", "Singer", "Sa", "Length"].map((text) => el("th", text));
  return el("table", el("thead", el("tr", header)), el("tbody", entries.map(row)));
}

function row({ recording, path, tags, items, labels, duration_s }) {
  const tonics = new Set(
    items.filter((item) => item.tonic_hz).map((item) => noteName(hzToCents(item.tonic_hz))),
  );
  const cells = [
    playButton({ recording, path }),
    [
      el("a.name", { href: passageLink({ recording }), title: path }, tags.title ?? fileName(path)),
      el("small", [folderName(path), tags.title && fileName(path)].filter(Boolean).join(" / ")),
    ],
    marks("raga", items, labels),
    marks("singer", items, labels),
    [...tonics].slice(0, MOST_MARKS).join(", "),
    timeText(duration_s),
  ];
  return el(
    "tr",
    cells.map((cell) => el("td", cell)),
  );
}

/** Labels, then the predictions for items that have none. Each name once. */
function marks(kind, items, labels) {
  const guesses = items.filter((item) => !item[kind]).map((item) => predicted(item[`predicted_${kind}`]));
  const all = [...labels.filter((label) => label.kind === kind).map(labelled), ...guesses];
  const named = all.filter(
    ({ by }, at) => by !== "nobody" && all.findIndex(({ text }) => text === all[at].text) === at,
  );
  const shown = named.length ? named.slice(0, MOST_MARKS) : all.slice(0, 1);
  return el(
    ".marks",
    shown.map(mark),
    named.length > MOST_MARKS && el("small", `+${named.length - MOST_MARKS}`),
  );
}

function pager(offset, total, load) {
  const turnTo = (from) => () => load(from).then(() => scrollTo(0, 0));
  const last = Math.min(offset + PAGE_SIZE, total);
  return el(
    ".row.pager",
    button("Previous", turnTo(Math.max(0, offset - PAGE_SIZE)), { disabled: !offset }),
    el("span", `${(offset + 1).toLocaleString("en")}–${last.toLocaleString("en")}`),
    button("Next", turnTo(last), { disabled: last === total }),
  );
}
