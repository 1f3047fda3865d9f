// The ruler and the timeline's lanes. A lane is a list of `{ start_s, end_s, text, note, by, content }`.

import { colour } from "./dom.js";
import { timeText } from "./words.js";

export const LANE_HEIGHT = 22;
const TICKS_S = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];

export function drawRuler(context, frame, top) {
  const tick_s = TICKS_S.find((each_s) => frame.x(each_s) - frame.x(0) > 70) ?? TICKS_S.at(-1);
  Object.assign(context, { font: "11px system-ui, sans-serif", textAlign: "left", textBaseline: "top" });
  context.fillStyle = colour("soft");
  for (let time_s = Math.ceil(frame.start_s / tick_s) * tick_s; time_s < frame.end_s; time_s += tick_s) {
    context.fillRect(Math.round(frame.x(time_s)), top, 1, 5);
    context.fillText(timeText(time_s, tick_s < 1 ? 1 : 0), frame.x(time_s) + 4, top + 4);
  }
}

export function drawCaption(context, text, right, top) {
  Object.assign(context, { font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
  context.fillStyle = colour("soft");
  context.fillText(text, right, top + LANE_HEIGHT / 2);
}

export function drawLane(context, frame, lane, top, height = LANE_HEIGHT) {
  const names = ["person", "on-person", "round", "model", "model-fill", "soft", "line", "ink"];
  const colours = Object.fromEntries(names.map((name) => [name, colour(name)]));
  const contentColours = {};
  for (const { start_s, end_s, text, note, by, content } of lane) {
    if (end_s <= frame.start_s || start_s >= frame.end_s) continue;
    const left = frame.x(Math.max(start_s, frame.start_s));
    const width = frame.x(Math.min(end_s, frame.end_s)) - left;
    const [fill, stroke, ink] = content
      ? [(contentColours[content] ??= colour(content)), null, colours.ink]
      : {
          person: [colours.person, null, colours["on-person"]],
          round: [null, colours.round, colours.round],
          model: [colours["model-fill"], null, colours.model],
          nobody: [null, colours.line, colours.soft],
        }[by];
    context.beginPath();
    context.roundRect(left, top + 0.5, width > 4 ? width - 1 : width, height - 1, width > 8 ? 4 : 0);
    Object.assign(context, {
      fillStyle: fill ?? "transparent",
      strokeStyle: stroke ?? "transparent",
      lineWidth: 1,
    });
    context.setLineDash(by === "round" ? [4, 3] : []);
    context.fill();
    context.stroke();
    if (height < LANE_HEIGHT || width < 30) continue;
    context.font = `${by === "person" ? "600" : "italic"} 12px system-ui, sans-serif`;
    Object.assign(context, { fillStyle: ink, textAlign: "left", textBaseline: "middle" });
    const fitting = [note && `${text}  ${note}`, text].find(
      (each) => each && context.measureText(each).width < width - 12,
    );
    if (fitting) context.fillText(fitting, left + 9, top + height / 2 + 0.5);
  }
  context.setLineDash([]);
}
