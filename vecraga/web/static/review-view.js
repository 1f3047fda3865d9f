// The review queue: hear a passage, press a key, hear the next.

import { bar } from "./answers.js";
import { get } from "./api.js";
import { change, onChange } from "./changes.js";
import { button, choice, el, empty, field, fill, fillWhenReady, form } from "./dom.js";
import { excerpt } from "./excerpt.js";
import { onKeys } from "./keys.js";
import { link, passageLink } from "./links.js";
import { labelled, mark } from "./marks.js";
import { labelValue, nameInput, traditionOf } from "./names.js";
import * as player from "./player.js";
import { fileName, folderName, percent, spanText } from "./words.js";

const BATCH = 20;
const KEYS = {
  Space: "play",
  "1–5": "choose",
  T: "type a name",
  "→": "skip",
  "←": "back",
  U: "undo",
  O: "open",
};

/** The queue and the place in it, for as long as only this view has changed the library. */
let kept = null;

export async function reviewView({ options, signal }) {
  const onchange = () => (location.hash = link("review", { of: of.value }));
  const of = choice({ "": "Ragas and singers", raga: "Ragas", singer: "Singers" }, options.of, { onchange });
  const [card, list] = [el("section.card.question"), el("ol.queue")];
  let [queue, at, input, play, shown] = [[], 0, null, null, new AbortController()];

  async function load() {
    const { to_label, doubtful } = await get("review", { of: of.value, top: BATCH });
    queue = [...doubtful, ...to_label].map((entry) => ({ ...entry, isDoubtful: doubtful.includes(entry) }));
  }

  function go(to, { listen = true } = {}) {
    at = Math.max(0, Math.min(to, queue.length));
    shown.abort();
    shown = new AbortController();
    fill(
      list,
      queue.map((entry, place) => queueRow(entry, place === at, () => go(place))),
    );
    list.children[at]?.scrollIntoView({ block: "nearest" });
    const entry = queue[at];
    input = entry && nameInput(entry.kind, { required: true });
    if (!entry) return fill(card, queue.length ? finished(again) : empty("Nothing needs a listen now."));
    const [passage, detail] = [
      { ...passageOf(entry), failsQuietly: true },
      get(`recordings/${entry.recording}`),
    ];
    const showing = AbortSignal.any([signal, shown.signal]);
    play = player.playButton(passage);
    fill(card, question(entry, { input, answer, play, picture: excerpt(passage, detail, showing) }));
    if (listen) player.play(passage);
    detail.then(({ silent_because }) => {
      if (showing.aborted) return;
      play.hidden = Boolean(silent_because);
      if (silent_because) card.append(el("p.caution", silent_because));
    });
  }

  const again = () =>
    fillWhenReady(
      card,
      "Choosing…",
      load().then(() => go(0)),
    );

  function answer(value, name = value) {
    const { recording, kind, start_s, end_s } = queue[at];
    return change(
      `recordings/${recording}/label`,
      { [kind]: value, start_s, end_s },
      { entry: queue[at], name },
    );
  }

  function choose({ key }) {
    const suggestion = queue[at]?.suggestions[key - 1];
    if (suggestion) answer(labelValue(suggestion), suggestion.name);
  }

  onChange(({ operation, about, isUndone }) => {
    const entry = isUndone ? queue.find((each) => each.done?.operation === operation) : about?.entry;
    if (!queue.includes(entry)) return;
    entry.done = isUndone ? null : { operation, name: about.name };
    go(queue.indexOf(entry) + (isUndone ? 0 : 1));
  }, signal);
  const keys = {
    ...Object.fromEntries([1, 2, 3, 4, 5].map((digit) => [digit, choose])),
    " ": () => queue[at] && !play.hidden && play.click(),
    t: () => input?.focus(),
    o: () => queue[at] && (location.hash = passageLink(passageOf(queue[at]))),
    Enter: () => queue[at] ?? again(),
    ArrowRight: () => go(at + 1),
    ArrowLeft: () => go(at - 1),
  };
  onKeys(keys, signal);
  let standing = (await get("undo"))?.operation;
  if (kept?.of === (options.of ?? "") && kept.standing === standing) ({ queue, at } = kept);
  else await load();
  if (signal.aborted) return null;
  onChange((made) => (standing = made.standing), signal);
  signal.addEventListener("abort", () => (kept = { of: options.of ?? "", standing, queue, at }));
  go(at, { listen: false });
  const help = el(
    "p.help",
    Object.entries(KEYS).map(([key, action]) => el("span", el("kbd", key), action)),
  );
  return [
    el(".row.spread", el("h1", "Review"), field("Ask about", of)),
    el(".columns.review", el("", card, help), el("section.card.flush", list)),
  ];
}

const passageOf = ({ recording, path, listen_start_s, listen_end_s }) => ({
  ...{ recording, path },
  ...{ start_s: listen_start_s, end_s: listen_end_s },
});

const finished = (again) =>
  empty("That was the last of these. ", button(["Choose more ", el("kbd", "Enter")], again));

function queueRow({ path, kind, done, isDoubtful }, isCurrent, onclick) {
  const state = done
    ? mark({ text: done.name, by: "person" })
    : el("small", isDoubtful ? `doubtful ${kind}` : kind);
  return el("li", button([el("span.name.grow", fileName(path)), state], onclick, { ariaPressed: isCurrent }));
}

function question(entry, { input, answer, play, picture }) {
  const { kind, path, reason, label, suggestions, isDoubtful } = entry;
  const passage = passageOf(entry);
  const choices = suggestions.slice(0, 5).map((each, rank) => {
    const name = el(
      ".grow",
      el("bdi", each.name),
      " ",
      el("small", traditionOf(each.key)),
      bar(each.probability),
    );
    const content = [el("kbd", rank + 1), name, el("span.figure", percent(each.probability))];
    return el(
      "li",
      button(content, () => answer(labelValue(each), each.name)),
    );
  });
  const asked = isDoubtful
    ? "Is this label right?"
    : { raga: "Which raga is this?", singer: "Who sings?" }[kind];
  const extent = entry.start_s == null ? "the whole recording" : spanText(entry);
  return [
    el("h2", asked, " ", label && mark(labelled(label))),
    el("p.help", reason),
    el(
      ".row",
      play,
      el(
        ".grow",
        el("a.name", { href: passageLink(passage), title: path }, fileName(path)),
        el("small", `${spanText(passage)} · ${folderName(path)}`),
      ),
    ),
    picture,
    el("ul.choices", choices),
    form(".row", () => answer(input.value), field(`Another ${kind}`, input), el("button", `Label ${extent}`)),
  ];
}
