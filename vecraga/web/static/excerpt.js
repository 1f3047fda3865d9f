// One passage's contour on its svara lines, with the playhead.

import { get } from "./api.js";
import { el, freshContext, keepPainted } from "./dom.js";
import { drawContour, drawSvaraLines, drawSvaraNames, frameOf, pitchRange } from "./pitch-drawing.js";
import { onTick, positionIn } from "./player.js";
import { spanOf } from "./spans.js";
import { itemAt, tunedItem } from "./timeline.js";

const LEFT = 50;

/** `entry` is the recording's, in the catalogue. */
export function excerpt(passage, entry, signal) {
  const [canvas, playhead] = [el("canvas.excerpt"), el(".playhead", { hidden: true })];
  const [route, span] = [`recordings/${passage.recording}`, spanOf(passage)];
  let frame = null;
  const item = tunedItem(itemAt(entry.items, (span.start_s + span.end_s) / 2), entry.labels);
  get(`${route}/contour`, { ...span, max_points: 4000 }).then((contour) => {
    const paint = () => {
      const context = freshContext(canvas);
      const box = { left: LEFT, top: 0, width: canvas.clientWidth - LEFT, height: canvas.clientHeight };
      frame = frameOf(box, span, pitchRange(contour, span, item));
      drawSvaraLines(context, frame, item);
      drawSvaraNames(context, frame, item);
      drawContour(context, frame, contour);
    };
    keepPainted(canvas, paint, signal);
  });
  onTick(() => {
    const time_s = positionIn(passage);
    playhead.hidden = !frame || time_s === null || time_s < span.start_s || time_s > span.end_s;
    if (!playhead.hidden) playhead.style.left = `${frame.x(time_s)}px`;
  }, signal);
  return el(".layers", canvas, playhead);
}
