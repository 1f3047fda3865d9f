// The review queue: hear a passage, press a key, hear the next.

import { hold } from "./changes.js";
import { button, choice, el, empty, field, fill, fillWhenReady, refill } from "./dom.js";
import { doubtfulNames } from "./doubtful-names.js";
import { onKeys } from "./keys.js";
import { link, passageLink } from "./links.js";
import { onChange, oneAtATime, revision } from "./live.js";
import { mark } from "./marks.js";
import * as player from "./player.js";
import { Question } from "./review-question.js";
import { ReviewQueue } from "./review-queue.js";
import { fileName } from "./words.js";

const KEYS = {
  Space: "play",
  "1–3": "choose",
  Y: "yes",
  T: "type a name",
  "→": "skip",
  "←": "back",
  U: "undo",
  O: "open",
};

/** By what they ask about. */
const queues = new Map();

export async function reviewView({ options: { of = "" }, signal }) {
  if (!queues.has(of)) queues.set(of, new ReviewQueue(of));
  const queue = queues.get(of);
  const onchange = ({ target }) => (location.hash = link("review", { of: target.value }));
  const kinds = choice({ "": "Ragas and singers", raga: "Ragas", singer: "Singers" }, of, { onchange });
  const [card, list, names] = [el("section.card.question"), el("ol.queue"), el("section.card.doubts")];
  let [question, shown] = [null, new AbortController()];

  function showList() {
    refill(
      names,
      doubtfulNames(queue.doubtfulNames, () => queue.revision),
    );
    refill(
      list,
      queue.entries.map((entry, at) => queueRow(entry, at === queue.at, () => go(at))),
    );
    // Only the list scrolls: on a narrow screen it lies below the question.
    list.scrollTop = (list.children[queue.at]?.offsetTop ?? list.scrollHeight) - list.clientHeight / 2;
  }

  function go(to, { listen = true } = {}) {
    queue.at = Math.max(0, Math.min(to, queue.entries.length));
    shown.abort();
    shown = new AbortController();
    showList();
    question = queue.current && new Question(queue.current, AbortSignal.any([signal, shown.signal]));
    fill(
      card,
      question?.content ?? (queue.entries.length ? finished(again) : empty("Nothing needs a listen now.")),
    );
    if (card.isConnected) card.scrollIntoView({ block: "nearest" });
    if (question && listen) player.play(question.passage);
  }

  function again() {
    [queue.entries, queue.revision] = [[], null];
    const loading = queue.load().then(() => signal.aborted || go(0));
    fillWhenReady(card, "Choosing…", loading);
  }

  const reload = oneAtATime(async () => {
    await queue.load({ isShown: true });
    if (signal.aborted) return;
    if (question?.isStillAsked) {
      showList();
      return question.refresh();
    }
    hold();
    go(queue.at, { listen: player.isPlaying() });
  });

  queue.account({});
  if (queue.revision !== revision) await queue.load();
  if (signal.aborted) return null;
  onChange((change) => {
    const entry = queue.account(change);
    if (entry) go(queue.entries.indexOf(entry) + (change.made.isUndone ? 0 : 1));
    else question?.refresh();
    if (queue.revision !== revision) reload();
  }, signal);
  const keys = {
    ...Object.fromEntries([1, 2, 3].map((digit) => [digit, () => question?.choose(digit - 1)])),
    " ": () => question && !question.play.hidden && question.play.click(),
    y: () => question?.confirm(),
    t: () => question?.input.focus(),
    o: () => question && (location.hash = passageLink(question.passage)),
    Enter: () => question ?? again(),
    ArrowRight: () => go(queue.at + 1),
    ArrowLeft: () => go(queue.at - 1),
  };
  onKeys(keys, signal);
  // Whatever is heard must be what is asked about.
  go(queue.at, { listen: player.isPlaying() });
  const help = el(
    "p.help",
    Object.entries(KEYS).map(([key, action]) => el("span", el("kbd", key), action)),
  );
  return [
    el(".row.spread", el("h1", "Review"), field("Ask about", kinds)),
    el(".columns.review", el("", card, help, names), el("section.card.flush", list)),
  ];
}

const finished = (again) =>
  empty("That was the last of these. ", button(["Choose more ", el("kbd", "Enter")], again));

function queueRow({ path, kind, done, isDoubtful }, isCurrent, onclick) {
  const state = done
    ? mark({ text: done.name, by: "person" })
    : el("small", isDoubtful ? `doubtful ${kind}` : kind);
  return el("li", button([el("span.name.grow", fileName(path)), state], onclick, { ariaPressed: isCurrent }));
}
