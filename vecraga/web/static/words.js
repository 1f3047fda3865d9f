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

/** `names` are those of the 12 semitones. */
export const svaraName = (names, semitone) => names[((semitone % 12) + 12) % 12];

/** With its octave's marks, as it is typed. */
export function svaraText(names, semitone) {
  const octave = Math.floor(semitone / 12);
  return svaraName(names, semitone) + (octave > 0 ? "'" : ".").repeat(Math.abs(octave));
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

const TERMINAL_WORDING = [
  [/\b(\d+)( [a-z -]*?\w)\(s\)/g, (_, number, noun) => `${number}${noun}${number === "1" ? "" : "s"}`],
  [/The library has no recording with the id \w+/g, "This recording is no longer in the library"],
  [/\brecording:\w+/g, "This recording"],
  [/\bgroup:(\d+)/g, "Group $1"],
  [/Run `vecraga discover` again/g, "Find the groups again"],
  [/ Then: label --rename .*|, or use --clear/g, ""],
  [/Mark it with --start and --end.*/g, "Select a part of it."],
  [/^Give either a file that holds the phrase.*/g, "Type the phrase’s svaras."],
  [/`/g, ""],
];

/** A message of the library's, which is worded for the terminal, in the page's terms. */
export const plain = (message) => TERMINAL_WORDING.reduce((text, rule) => text.replace(...rule), message);
