// The one player, which plays on from view to view.
// A passage is `{ recording, path, start_s, end_s }`; a dropped file has a `url` in place of a recording.
// One that `failsQuietly` belongs to a view that says itself why there is no sound.

import { audioUrl, get } from "./api.js";
import { el } from "./dom.js";
import { link, passageLink } from "./links.js";
import { complain } from "./notice.js";
import { fileName, timeText } from "./words.js";

const [bar, toggleButton, title, clock, slider, loop, speed] =
  "player toggle now-playing clock position loop speed".split(" ").map((id) => document.getElementById(id));
const audio = bar.querySelector("audio");
let current = null;
let upcoming = [];
let stopAt_s = null;
let timer;

const urlOf = (passage) => passage.url ?? audioUrl(passage.recording);

export const isLoaded = (passage) => current !== null && urlOf(current) === urlOf(passage);
export const isPlaying = () => !audio.paused;
export const positionIn = (passage) => (isLoaded(passage) ? audio.currentTime : null);
export const onTick = (listener, signal) => document.addEventListener("tick", listener, { signal });

/** Plays the passages in turn. One without `end_s` plays to the end of its recording. */
export function play(passage, ...rest) {
  if (!isLoaded(passage) || audio.error) audio.src = urlOf(passage);
  [current, upcoming, stopAt_s] = [passage, rest, passage.end_s ?? null];
  audio.currentTime = passage.start_s ?? 0;
  title.textContent = fileName(passage.path);
  title.href = passage.url
    ? link("dropped")
    : passageLink(stopAt_s ? passage : { recording: passage.recording });
  bar.hidden = false;
  resume();
}

export function seek(time_s) {
  stopAt_s = null;
  audio.currentTime = time_s;
}

export function toggle() {
  if (!audio.paused) audio.pause();
  else if (current && (audio.error || hasReachedStop())) play(current);
  else if (current) resume();
}

/** A round button that plays a passage, and shows while it does. */
export function playButton(passage) {
  const onclick = () => (current === passage && isPlaying() ? audio.pause() : play(passage));
  return el("button.play", { type: "button", ariaLabel: "Play", onclick, passage });
}

// A refusal to play is reported by the "error" event, or is the browser's wish for a click first.
const resume = () => audio.play().catch(() => {});
const hasReachedStop = () => stopAt_s !== null && (audio.currentTime >= stopAt_s || audio.ended);

function tick() {
  clearTimeout(timer);
  if (hasReachedStop() && (!audio.paused || audio.ended)) {
    if (upcoming.length) play(...upcoming);
    else if (loop.checked) play(current);
    else audio.pause();
  }
  clock.textContent = `${timeText(audio.currentTime)} / ${timeText(audio.duration || 0)}`;
  Object.assign(slider, { max: audio.duration || 0, value: audio.currentTime });
  document.dispatchEvent(new Event("tick"));
  // Not an animation frame: a passage must also end in a tab that is not shown.
  if (!audio.paused) timer = setTimeout(tick, 16);
}

function showState() {
  for (const each of document.querySelectorAll("button.play")) {
    const isOn = isPlaying() && (each === toggleButton || each.passage === current);
    each.classList.toggle("on", isOn);
    each.ariaLabel = isOn ? "Pause" : "Play";
  }
  tick();
}

async function explainSilence() {
  const { recording } = current;
  audio.pause();
  bar.hidden = true;
  if (current.failsQuietly) return;
  const reason = recording
    ? (await get(`recordings/${recording}`)).silent_because
    : "This browser cannot play this format. Once the file is ingested, it will play.";
  complain(new Error(reason ?? "This recording could not be played."));
  if (upcoming.length) play(...upcoming);
}

for (const name of ["play", "pause", "seeking", "ended", "durationchange"])
  audio.addEventListener(name, showState);
audio.onerror = explainSilence;
toggleButton.onclick = toggle;
slider.oninput = () => seek(slider.valueAsNumber);
speed.onchange = () => {
  audio.defaultPlaybackRate = audio.playbackRate = Number(speed.value);
  speed.blur();
};
