// One passage's contour on its svara lines, with the playhead.

import { get } from "./api.js";
import { el, freshContext, keepPainted } from "./dom.js";
import { drawContour, drawSvaraLines, drawSvaraNames, frameOf, pitchRange } from "./pitch-drawing.js";
import { onTick, positionIn } from "./player.js";
import { spanOf, tunedItem } from "./timeline.js";

const LEFT = 50;

/** `detail` resolves to the recording's. */
export function excerpt(passage, detail, signal) {
  const [canvas, playhead] = [el("canvas.excerpt"), el(".playhead", { hidden: true })];
  const [route, span] = [`recordings/${passage.recording}`, spanOf(passage)];
  let frame = null;
  Promise.all([detail, get(`${route}/contour`, { ...span, max_points: 4000 })]).then(
    ([{ entry }, contour]) => {
      const listed =
        entry.items.find((each) => (span.start_s + span.end_s) / 2 < each.end_s) ?? entry.items.at(-1);
      const item = tunedItem(listed, entry.labels);
      const paint = () => {
        const context = freshContext(canvas);
        const box = { left: LEFT, top: 0, width: canvas.clientWidth - LEFT, height: canvas.clientHeight };
        frame = frameOf(box, span, pitchRange(contour, span, item));
        drawSvaraLines(context, frame, item);
        drawSvaraNames(context, frame, item);
        drawContour(context, frame, contour);
      };
      keepPainted(canvas, paint, signal);
    },
  );
  onTick(() => {
    const time_s = positionIn(passage);
    playhead.hidden = !frame || time_s === null || time_s < span.start_s || time_s > span.end_s;
    if (!playhead.hidden) playhead.style.left = `${frame.x(time_s)}px`;
  }, signal);
  return el(".layers", canvas, playhead);
}
