// Spans of time, as `{ start_s, end_s }`.

/** The library takes an edge this near a cut to be at the cut. */
export const SNAP_S = 2;

export const spanOf = ({ start_s, end_s }) => ({ start_s, end_s });
export const length_s = ({ start_s, end_s }) => end_s - start_s;
export const overlap_s = (a, b) => Math.min(a.end_s, b.end_s) - Math.max(a.start_s, b.start_s);

/** Whether a label is about an item, and does not just reach over its cut. */
export const liesOn = (label, item) =>
  overlap_s(label, item) > Math.min(SNAP_S, length_s(label) / 2, length_s(item) / 2);
