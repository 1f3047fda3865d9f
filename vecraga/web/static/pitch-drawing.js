// A pitch contour on svara lines. A frame maps seconds and cents to a rectangle of a canvas.

import { colour } from "./dom.js";
import { USUAL_TONIC_HZ, hzToCents, svaraName } from "./words.js";

const LEAP_CENTS = 450; // from one point to the next, this is no glide
const MOST_LINE_POINTS_PER_PIXEL = 6;
const DOTS_PER_PIXEL = 14;
const HISTOGRAM_BIN_CENTS = 10;
const WIDEST_COMPASS_CENTS = 2300;

/** The voiced cents of about `most` evenly spaced points of a span. */
function sample({ start_s, hop_s, cents }, span, most) {
  const [first, last] = [span.start_s, span.end_s].map((time_s) => Math.round((time_s - start_s) / hop_s));
  const found = [];
  for (let at = first; at < last; at += Math.ceil((last - first) / most))
    if (cents[at]) found.push(cents[at]);
  return found;
}

/** Of the melody in a span, the lowest and highest cents. Stray octaves, drums and the drone are passed over. */
function compass(contour, span) {
  const sorted = Int16Array.from(sample(contour, span, 8000)).sort();
  let [first, last] = [0, -1];
  for (let low = 0, high = 0; high < sorted.length; high++) {
    while (sorted[high] - sorted[low] > WIDEST_COMPASS_CENTS) low++;
    if (high - low > last - first) [first, last] = [low, high];
  }
  return last < 0 ? null : [0.01, 0.995].map((share) => sorted[first + Math.floor(share * (last - first))]);
}

/** Room for the melody of `span`, for most of that in `shown`, for a nearby Sa, and for `least` cents. */
export function pitchRange(contour, span, { tonic_hz, shown, least = 1500 } = {}) {
  const sa = hzToCents(tonic_hz ?? USUAL_TONIC_HZ);
  let [low, high] = compass(contour, span) ?? [sa, sa + 1200];
  if (tonic_hz && sa > low - 700) low = Math.min(low, sa);
  const seen = Int16Array.from(shown ? sample(contour, shown, 2000) : []).sort();
  if (seen.length > 100) {
    low = Math.min(low, seen[Math.floor(0.2 * seen.length)]);
    high = Math.max(high, seen[Math.floor(0.8 * seen.length)]);
  }
  const margin = Math.max(140, (least - (high - low)) / 2);
  return [low - margin, high + margin];
}

export function frameOf({ left, top, width, height }, { start_s, end_s }, [low, high]) {
  return {
    ...{ left, top, width, height, start_s, end_s, low, high },
    x: (time_s) => left + ((time_s - start_s) / (end_s - start_s)) * width,
    y: (cents) => top + ((high - cents) / (high - low)) * height,
  };
}

function* svaraLines(frame, { tonic_hz, names, scale }) {
  const sa = hzToCents(tonic_hz);
  for (let step = Math.ceil((frame.low + 40 - sa) / 100); sa + 100 * step < frame.high - 40; step++) {
    const svara = ((step % 12) + 12) % 12;
    const y = Math.round(frame.y(sa + 100 * step)) + 0.5;
    if (scale.has(svara)) yield { y, svara, name: names[svara], octave: Math.floor(step / 12) };
  }
}

/** `item` is `{ start_s, end_s, tonic_hz, names, scale }`. */
export function drawSvaraLines(context, frame, item) {
  const [from, to] = [Math.max(item.start_s, frame.start_s), Math.min(item.end_s, frame.end_s)].map(frame.x);
  if (!item.tonic_hz || from >= to) return;
  const colours = { 0: colour("sa"), 7: colour("pa"), other: colour("svara") };
  for (const { y, svara } of svaraLines(frame, item)) {
    context.fillStyle = colours[svara] ?? colours.other;
    context.fillRect(from, y - 0.5, to - from, svara ? 1 : 2);
  }
}

/** Left of the frame, with a dot above for each higher octave and below for each lower. */
export function drawSvaraNames(context, frame, item) {
  if (!item?.tonic_hz) return;
  let lastNearY = Infinity;
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  for (const { y, svara, name, octave } of svaraLines(frame, item)) {
    const hasDotBetween = octave < 0 || (octave > 0 && svara > 0);
    const isCrowded = lastNearY - y < (hasDotBetween ? 17 : 12);
    if (!isCrowded) lastNearY = y;
    const x = frame.left - (isCrowded ? 36 : 14);
    context.font = `${svara ? 500 : 700} 12px system-ui, sans-serif`;
    context.fillStyle = colour(svara ? "soft" : "accent");
    context.fillText(name, x, y + 0.5);
    drawOctaveDots(context, name, octave, x, y);
  }
}

/** For a name that is centred on `x` and `y`. */
function drawOctaveDots(context, name, octave, x, y) {
  const letterX = x + (context.measureText(name[0]).width - context.measureText(name).width) / 2;
  for (let dot = 0; dot < Math.abs(octave); dot++) {
    context.fillRect(letterX - 1 + 4 * dot - 2 * (Math.abs(octave) - 1), y + (octave > 0 ? -9 : 6), 2, 2);
  }
}

/** Each note of an item as a band on its svara's line, and its name where there is room. */
export function drawNotes(context, frame, notes, { tonic_hz, names }) {
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
  Object.assign(context, { font: "600 12px system-ui, sans-serif", strokeStyle: colour("card") });
  const [band, ink, written] = [colour("note"), colour("ink"), []];
  // The longest notes have the first claim to room.
  for (const { start_s, end_s, semitone } of notes.toSorted(
    (a, b) => b.end_s - b.start_s - (a.end_s - a.start_s),
  )) {
    const [left, right] = [Math.max(start_s, frame.start_s), Math.min(end_s, frame.end_s)].map(frame.x);
    const lineY = frame.y(hzToCents(tonic_hz) + 100 * semitone);
    if (lineY < frame.top || lineY > frame.top + frame.height) continue;
    context.fillStyle = band;
    context.fillRect(left, lineY - 3, Math.max(1, right - left - 1), 6);
    const name = svaraName(names, semitone);
    const [x, y, half] = [
      (left + right) / 2,
      Math.max(lineY - 15, frame.top + 6),
      context.measureText(name).width / 2,
    ];
    if (written.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 12))
      continue;
    written.push({ x, y, half });
    context.fillStyle = ink;
    context.strokeText(name, x, y);
    context.fillText(name, x, y);
    drawOctaveDots(context, name, Math.floor(semitone / 12), x, y);
  }
}

export function drawContour(context, frame, contour, lineWidth = 2) {
  const { start_s, hop_s, cents } = contour;
  const first = Math.max(0, Math.floor((frame.start_s - start_s) / hop_s));
  const last = Math.min(cents.length, Math.ceil((frame.end_s - start_s) / hop_s) + 1);
  const perPixel = (last - first) / frame.width;
  const place = (at) => [frame.x(start_s + at * hop_s), frame.y(cents[at])];
  context.save();
  context.beginPath();
  context.rect(frame.left, frame.top, frame.width, frame.height);
  context.clip();
  context.fillStyle = context.strokeStyle = colour("melody");
  if (perPixel > MOST_LINE_POINTS_PER_PIXEL) {
    // A line would be a smear. Faint dots darken where the melody dwells.
    context.globalAlpha = frame.height > 100 ? 0.45 : 0.2;
    for (let at = first; at < last; at += Math.ceil(perPixel / DOTS_PER_PIXEL)) {
      if (cents[at]) context.fillRect(...place(at), 1.8, 1.8);
    }
  } else {
    context.beginPath();
    for (let at = first; at < last; at++) {
      if (!cents[at]) continue;
      const isJoined = at > first && Math.abs(cents[at] - cents[at - 1]) < LEAP_CENTS;
      context[isJoined ? "lineTo" : "moveTo"](...place(at));
    }
    Object.assign(context, {
      lineWidth: perPixel > 2 ? 1.2 : lineWidth,
      lineJoin: "round",
      lineCap: "round",
    });
    context.stroke();
  }
  context.restore();
}

/** Right of the frame: how long the melody of `span` dwells at each pitch. With the right tonic, peaks lie on lines. */
export function drawHistogram(context, frame, contour, span, width) {
  const bins = new Float32Array(Math.ceil((frame.high - frame.low) / HISTOGRAM_BIN_CENTS));
  for (const cents of sample(contour, span, 20000)) {
    const bin = Math.round((cents - frame.low) / HISTOGRAM_BIN_CENTS);
    for (const away of [-2, -1, 0, 1, 2]) bins[bin + away] += 3 - Math.abs(away);
  }
  const [left, highest] = [frame.left + frame.width, Math.max(1, ...bins)];
  context.beginPath();
  context.moveTo(left, frame.y(frame.low));
  bins.forEach((weight, bin) => {
    context.lineTo(left + (width * weight) / highest, frame.y(frame.low + bin * HISTOGRAM_BIN_CENTS));
  });
  context.lineTo(left, frame.y(frame.high));
  context.fillStyle = colour("dwell");
  context.fill();
}
