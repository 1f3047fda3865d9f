// The one player, which plays on from view to view.
// A passage is `{ recording, path, start_s, end_s }`; a dropped file has a `url` and `href` in place of a recording.
// One that `failsQuietly` belongs to a view that says itself why there is no sound.

import { audioUrl, get } from "./api.js";
import { el } from "./dom.js";
import { passageLink } from "./links.js";
import { complain } from "./notice.js";
import { fileName, timeText } from "./words.js";

const [bar, toggleButton, title, clock, slider, loop, speed] =
  "player toggle now-playing clock position loop speed".split(" ").map((id) => document.getElementById(id));
const audio = bar.querySelector("audio");
let current = null;
let upcoming = [];
let stopAt_s = null;
let timer;
let complaint = null;

const urlOf = (passage) => passage.url ?? audioUrl(passage.recording);

export const isLoaded = (passage) => current !== null && urlOf(current) === urlOf(passage);
/** Whether this very passage is playing, or paused. */
export const isCurrent = (passage) =>
  isLoaded(passage) && current.start_s === passage.start_s && stopAt_s === (passage.end_s ?? null);
export const isLooping = () => loop.checked;
export const isPlaying = () => !audio.paused;
export const positionIn = (passage) => (isLoaded(passage) ? audio.currentTime : null);
export const onTick = (listener, signal) => document.addEventListener("tick", listener, { signal });

/** Plays the passages in turn. One without `end_s` plays to the end of its recording. */
export function play(passage, ...rest) {
  if (!isLoaded(passage) || audio.error) audio.src = urlOf(passage);
  makeCurrent(passage, rest);
  audio.currentTime = passage.start_s ?? 0;
  bar.hidden = false;
  resume();
}

/** Moves the ends of what is playing, or paused. Only a position outside them moves too. */
export function confine(passage) {
  makeCurrent(passage, []);
  if (stopAt_s !== null && (audio.currentTime < passage.start_s || audio.currentTime > stopAt_s))
    audio.currentTime = passage.start_s;
}

function makeCurrent(passage, rest) {
  [current, upcoming, stopAt_s] = [passage, rest, passage.end_s ?? null];
  title.textContent = fileName(passage.path);
  title.href = passage.href ?? passageLink(stopAt_s ? passage : { recording: passage.recording });
}

export const pause = () => audio.pause();

/** A step out of the passage plays on from there. */
export function seek(time_s) {
  if (time_s < current.start_s || time_s >= stopAt_s) stopAt_s = null;
  audio.currentTime = time_s;
}

export function toggle() {
  if (!audio.paused) audio.pause();
  else if (current && (audio.error || hasReachedStop())) play(current);
  else if (current) resume();
}

/** A round button that plays a passage, and shows while it does. */
export function playButton(passage) {
  const onclick = () => (isCurrent(passage) ? toggle() : play(passage));
  return showOn(el("button.play", { type: "button", disabled: Boolean(passage.missing), onclick, passage }));
}

function showOn(playing) {
  const isOn = isPlaying() && (playing === toggleButton || isCurrent(playing.passage));
  playing.classList.toggle("on", isOn);
  playing.ariaLabel = isOn ? "Pause" : "Play";
  return playing;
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
  document.querySelectorAll("button.play").forEach(showOn);
  tick();
}

async function explainSilence() {
  const { recording, path } = current;
  audio.pause();
  bar.hidden = true;
  if (current.failsQuietly) return;
  const reason = recording
    ? await get(`recordings/${recording}`).then(
        ({ silent_because }) => silent_because,
        ({ message }) => message,
      )
    : "This browser cannot play this format. Once the file is ingested, it will play.";
  const notice = complain(new Error(`${fileName(path)}: ${reason ?? "It could not be played."}`));
  if (upcoming.length) play(...upcoming);
  else complaint = notice;
}

/** The browser would wait for more sound for ever. */
function stopIfStarved() {
  if (!current?.recording || audio.paused || audio.readyState >= audio.HAVE_FUTURE_DATA) return;
  audio.pause();
  complaint = complain(new Error("Playing has stopped, because the server does not answer."));
}

for (const name of ["play", "pause", "seeking", "ended", "durationchange"])
  audio.addEventListener(name, showState);
audio.onerror = explainSilence;
audio.onplaying = () => complaint?.remove();
document.addEventListener("outage", stopIfStarved);
toggleButton.onclick = toggle;
slider.oninput = () => seek(slider.valueAsNumber);
speed.onchange = () => {
  audio.defaultPlaybackRate = audio.playbackRate = Number(speed.value);
  speed.blur();
};
