// Times, pitches and counts in words.

const NOTES = ["A", "A♯", "B", "C", "C♯", "D", "D♯", "E", "F", "F♯", "G", "G♯"];
const BASE_HZ = 27.5;
export const USUAL_TONIC_HZ = 146.8;

export const hzToCents = (hz) => 1200 * Math.log2(hz / BASE_HZ);
export const centsToHz = (cents) => BASE_HZ * 2 ** (cents / 1200);

export function noteName(cents) {
  const semitones = Math.round(cents / 100);
  return NOTES[semitones % 12] + Math.floor((semitones + 9) / 12);
}

export const tonicText = (hz) => `${noteName(hzToCents(hz))} · ${hz.toFixed(1)} Hz`;

export function timeText(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function spanText({ start_s, end_s }) {
  const decimals = end_s - start_s < 10 ? 1 : 0;
  return `${timeText(start_s, decimals)}–${timeText(end_s, decimals)}`;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const lengthText = (seconds) =>
  seconds < 5400 ? count(Math.ceil(seconds / 60), "minute") : count(Math.round(seconds / 3600), "hour");

/** Never 100% or 0%, which no estimate earns. */
export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * Math.min(share, 0.99))}%`);

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const fileName = (path) => path.split(/[/\\]/).at(-1);
export const folderName = (path) => path.split(/[/\\]/).slice(0, -1).slice(-2).join(" / ");
