// Sing to it: record from the microphone, over a drone if wanted, and ask about the take.

import { button, el, fill } from "./dom.js";
import { onKeys } from "./keys.js";
import { link } from "./links.js";
import { Microphone } from "./microphone.js";
import { complain, hideProblem } from "./notice.js";
import { pause } from "./player.js";
import { Tuner } from "./tuner.js";
import { Upload, uploadDesk } from "./uploads.js";
import { USUAL_TONIC_HZ, timeText } from "./words.js";

const LONGEST_S = 120;
const METER_MS = 80;

/** These last until the page is closed. */
let [take, tonic_hz] = [null, USUAL_TONIC_HZ];

export function singView({ kept, signal }) {
  const tuner = new Tuner("Sa", tonic_hz, (hz) => (tonic_hz = hz));
  const tuning = el(".row.tuner", { hidden: true }, tuner.controls);
  const drone = el("input", { type: "checkbox", onchange: sound });
  const record = button("Record", toggle, { className: "primary steady", title: "R" });
  const [clock, meter] = [el("span.figure"), el("meter", { hidden: true, ariaLabel: "Loudness" })];
  const place = el("");
  let [microphone, isOpening, timer, shown] = [null, false, null, new AbortController()];

  function sound() {
    tuning.hidden = !drone.checked;
    tuner.sound(drone.checked);
  }

  function toggle() {
    if (!isOpening) (microphone ? finish() : start()).catch(complain);
  }

  async function start() {
    pause();
    hideProblem();
    isOpening = true;
    microphone = await Microphone.open().finally(() => (isOpening = false));
    if (signal.aborted) return stop();
    [record.textContent, meter.hidden] = ["Stop", false];
    timer = setInterval(() => {
      clock.textContent = `${timeText(Math.floor(microphone.elapsed_s))} / ${timeText(LONGEST_S)}`;
      meter.value = Math.sqrt(microphone.level);
      if (microphone.elapsed_s >= LONGEST_S) toggle();
    }, METER_MS);
  }

  function stop() {
    const used = microphone;
    clearInterval(timer);
    used?.close();
    [microphone, record.textContent, clock.textContent, meter.hidden] = [null, "Record", "", true];
    return used;
  }

  async function finish() {
    const tonic = drone.checked ? tonic_hz.toFixed(2) : null;
    const file = await stop().file("Your singing.wav");
    if (take) URL.revokeObjectURL(take.source.url);
    take = new Upload(file, { href: link("sing"), tonic });
    if (!signal.aborted) show({});
  }

  function show(keptOfTake) {
    shown.abort();
    shown = new AbortController();
    Object.assign(kept, { take, keptOfTake });
    const context = { kept: keptOfTake, signal: AbortSignal.any([signal, shown.signal]), isPhrase: true };
    const saving = el("a", { href: take.source.url, download: take.file.name }, "Save this take");
    fill(place, uploadDesk(take, context), el("p.help", saving));
  }

  signal.addEventListener("abort", () => {
    stop();
    tuner.sound(false);
  });
  onKeys({ r: toggle }, signal);
  if (take) show(kept.take === take ? kept.keptOfTake : {});
  const help =
    "Sing a phrase to find it in the library, or a minute or so for its raga. " +
    "The drone’s Sa is taken as yours, and headphones keep it out of the recording. Nothing is added to the library.";
  return [
    el("h1", "Sing to it"),
    el(
      "section.card",
      el(".row", record, el("label.check", drone, "Drone"), meter, clock),
      el("p.help", help),
      tuning,
    ),
    place,
  ];
}
