// The questions of a review, the answers given, and the place among them. It outlasts the view.

import { get } from "./api.js";
import { labelsAt } from "./labelling.js";
import { revision, standing } from "./live.js";
import { spanOf } from "./spans.js";

const BATCH = 20;

/** Null for the whole recording. */
export const spanToLabel = (entry) => (entry.start_s == null ? null : spanOf(entry));

const keyOf = ({ kind, recording, start_s, end_s }) => [kind, recording, start_s, end_s].join();

/** An entry's `seen` labels are those that an answer may replace. `done` is its last answer. */
export class ReviewQueue {
  entries = [];
  at = 0;
  doubtfulNames = [];
  /** The revision that the entries account for. */
  revision = null;

  constructor(of) {
    this.of = of;
  }

  get current() {
    return this.entries[this.at];
  }

  /** Chooses the questions anew. Those answered stay, and so does the current one while it `isShown`. */
  async load({ isShown = false } = {}) {
    const asked = revision;
    const { to_label, doubtful, doubtful_names } = await get("review", { of: this.of, top: BATCH });
    const fresh = new Map(
      [...doubtful, ...to_label].map((entry) => {
        const isDoubtful = doubtful.includes(entry);
        return [
          keyOf(entry),
          { ...entry, isDoubtful, seen: isDoubtful ? [entry.label] : [], revision: asked },
        ];
      }),
    );
    const { current } = this;
    const isOpen = (entry) => fresh.has(keyOf(entry)) || (isShown && entry === current);
    const kept = this.entries.filter((entry, at) => entry.done || (at <= this.at && isOpen(entry)));
    for (const entry of kept) {
      // An answer given while the server was choosing is newer than its choice.
      const isNewer = entry.done?.revision > asked;
      if (fresh.has(keyOf(entry)) && !isNewer) Object.assign(entry, fresh.get(keyOf(entry)), { done: null });
      fresh.delete(keyOf(entry));
    }
    this.entries = [...kept, ...fresh.values()];
    this.at = kept.includes(current) ? kept.indexOf(current) : kept.length;
    [this.revision, this.doubtfulNames] = [asked, doubtful_names];
  }

  /** Takes in a change. Returns the entry that it answers or whose answer it takes back, if any. */
  account({ made, isAll }) {
    const undone = made?.isUndone && this.entries.find(({ done }) => done?.operation === made.operation);
    const answered = this.entries.find((entry) => entry === made?.about);
    if (answered) {
      const { recording, kind, seen, done } = answered;
      const given = labelsAt(made.given[recording] ?? seen, [kind], spanToLabel(answered));
      answered.done = { operation: made.operation, name: given[0]?.value, revision, before: { seen, done } };
      answered.seen = given;
    }
    for (const entry of this.entries)
      while (entry.done?.operation > standing) Object.assign(entry, entry.done.before);
    if (isAll && (answered || undone) && this.revision === revision - 1) this.revision = revision;
    return answered || undone;
  }
}
