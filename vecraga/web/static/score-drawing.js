// What the stage shows: the lanes, the contour on its svara lines, and the whole recording in small.

import { freshContext } from "./dom.js";
import { LANE_HEIGHT, drawCaption, drawLane, drawRuler } from "./lane-drawing.js";
import {
  drawContour,
  drawHistogram,
  drawNotes,
  drawSvaraLines,
  drawSvaraNames,
  frameOf,
  pitchRange,
} from "./pitch-drawing.js";
import { itemAt, withTonic } from "./timeline.js";

export const IS_NARROW = innerWidth < 600;
/** The margins, in pixels. */
export const [LEFT, RIGHT] = [56, IS_NARROW ? 24 : 64];
const [RULER_HEIGHT, LANE_STEP] = [20, LANE_HEIGHT + 3];

/** `window` is the span in sight. `trial` is a span with a tonic that is being tried. */
export function drawScore(canvas, { contour, items, lanes, notes, window, trial }) {
  const context = freshContext(canvas);
  // The svaras' names stand at the left, so they are those of the item there, unless that is a sliver.
  const main = itemAt(items, window.start_s + 0.1 * (window.end_s - window.start_s)) ?? window;
  // The whole item sets the range, so that the lines hold still while it plays.
  const extent = {
    start_s: Math.min(main.start_s, window.start_s),
    end_s: Math.max(main.end_s, window.end_s),
  };
  const top = Object.keys(lanes).length * LANE_STEP + 4;
  const box = {
    left: LEFT,
    top,
    width: canvas.clientWidth - LEFT - RIGHT,
    height: canvas.clientHeight - top - RULER_HEIGHT,
  };
  const frame = frameOf(box, window, pitchRange(contour, extent, { ...main, shown: window }));
  const tuned = trial ? withTonic(items, trial) : items;
  // While a tonic is tried, the names and the histogram are those of its span.
  const tried = trial && itemAt(tuned, trial.start_s);
  const named = tried ?? main;
  Object.entries(lanes).forEach(([caption, lane], row) => {
    drawCaption(context, caption, LEFT - 6, row * LANE_STEP);
    drawLane(context, frame, lane, row * LANE_STEP);
  });
  drawHistogram(context, frame, contour, tried ?? extent, RIGHT - 4);
  for (const item of tuned) drawSvaraLines(context, frame, item);
  const beside = frameOf({ ...box, left: LEFT + box.width, width: RIGHT }, named, [frame.low, frame.high]);
  drawSvaraLines(context, beside, named);
  drawSvaraNames(context, frame, named);
  drawContour(context, frame, contour);
  for (const [item, own] of Map.groupBy(notes, (note) => itemAt(items, note.start_s)))
    if (item.tonic_hz) drawNotes(context, frame, own, item);
  drawRuler(context, frame, top + box.height);
}

export function drawOverview(canvas, { contour, lanes, whole }) {
  const [{ clientWidth, clientHeight }, context] = [canvas, freshContext(canvas)];
  const box = { left: LEFT, top: 7, width: clientWidth - LEFT - RIGHT, height: clientHeight - 14 };
  const frame = frameOf(box, whole, pitchRange(contour, whole));
  drawCaption(context, "All", LEFT - 6, (clientHeight - LANE_HEIGHT) / 2);
  drawLane(context, frame, lanes.Item ?? lanes.Raga, 1, 5);
  drawContour(context, frame, contour, 1);
  drawLane(context, frame, lanes.Content, clientHeight - 6, 5);
}
