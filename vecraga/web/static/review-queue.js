// The questions of a review, the answers given, and the place among them. It outlasts the view.

import { get } from "./api.js";
import { revision, standing } from "./live.js";

const BATCH = 20;

const keyOf = ({ kind, recording, start_s, end_s }) => [kind, recording, start_s, end_s].join();

/** An entry's `seen` labels are those that an answer may replace. `done` is its last answer. */
export class ReviewQueue {
  entries = [];
  at = 0;
  /** The revision that the entries account for. */
  revision = null;

  constructor(of) {
    this.of = of;
  }

  get current() {
    return this.entries[this.at];
  }

  /** Chooses the questions anew. With `keep`, those answered stay, and so does the one that is being asked. */
  async load({ keep }) {
    const asked = revision;
    const { to_label, doubtful } = await get("review", { of: this.of, top: BATCH });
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
    const staying = keep ? this.entries.filter((entry, at) => entry.done || at <= this.at) : [];
    const kept = staying.filter((entry) => entry.done || entry === current || fresh.has(keyOf(entry)));
    for (const entry of kept) {
      // An answer given while the server was choosing is newer than its choice.
      const isNewer = entry.done?.revision > asked;
      if (fresh.has(keyOf(entry)) && !isNewer) Object.assign(entry, fresh.get(keyOf(entry)), { done: null });
      fresh.delete(keyOf(entry));
    }
    this.entries = [...kept, ...fresh.values()];
    this.at = keep && current ? kept.indexOf(current) : kept.length;
    this.revision = asked;
  }

  /** Takes in a change. Returns the entry that it answers or whose answer it takes back, if any. */
  account({ made, isAll }) {
    const undone = made?.isUndone && this.entries.find(({ done }) => done?.operation === made.operation);
    const answered = this.entries.find((entry) => entry === made?.about);
    if (answered) {
      const { recording, kind, seen, done } = answered;
      const given = made.given[recording]?.filter((label) => label.kind === kind) ?? seen;
      answered.done = { operation: made.operation, name: given[0]?.value, revision, before: { seen, done } };
      answered.seen = given;
    }
    for (const entry of this.entries)
      while (entry.done?.operation > standing?.operation) Object.assign(entry, entry.done.before);
    if (isAll && (answered || undone) && this.revision === revision - 1) this.revision = revision;
    return answered || undone;
  }
}
