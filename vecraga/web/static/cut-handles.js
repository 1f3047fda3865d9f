// The cuts on the stage, each with a handle for the pointer and the keyboard.

import { cutsOf, moveCut, removeCut } from "./cutting.js";
import { clamp, drag, el, refill } from "./dom.js";
import { LEAST_DRAG_PIXELS } from "./stage.js";
import { timeText } from "./words.js";

const [STEP_S, LONG_STEP_S] = [0.2, 2];
const HELP = "Drag it, or press ← → and then Enter. Space plays from it, and Delete removes it.";

export class CutHandles {
  #handles = [];
  #stamp;

  constructor(stage) {
    this.stage = stage;
  }

  /** A move that is under way ends if the recording has changed, as its cut may be another by now. */
  show(subject) {
    if (subject.stamp === this.#stamp) return;
    const old = this.#handles.find(({ element }) => element === document.activeElement);
    this.#stamp = subject.stamp;
    const handles = cutsOf(subject.items).map((cut) => handleFor(cut, subject, this.stage));
    // Or a second Delete would remove the next cut.
    if (handles.length !== this.#handles.length) old?.element.blur();
    this.#handles = handles;
    this.place();
    refill(
      this.stage.overlay,
      handles.map(({ element }) => element),
    );
  }

  place() {
    for (const handle of this.#handles) handle.place();
  }

  focus({ number, time_s }) {
    this.stage.bringIntoSight(time_s);
    this.#handles[number - 2].element.focus({ preventScroll: true });
    this.stage.overlay.scrollIntoView({ block: "nearest" });
  }
}

function handleFor(cut, subject, stage) {
  const [ariaValueMin, ariaValueMax] = cut.range;
  const ariaLabel = `Cut before item ${cut.number}`;
  const element = el(".cut", {
    role: "slider",
    tabIndex: 0,
    title: HELP,
    ariaLabel,
    ariaValueMin,
    ariaValueMax,
  });
  let [at_s, isSaving] = [cut.time_s, false];
  const place = () => stage.place(element, { start_s: at_s, end_s: at_s });

  function moveTo(time_s) {
    at_s = time_s === cut.time_s ? time_s : clamp(Math.round(100 * time_s) / 100, ...cut.range);
    Object.assign(element, { ariaValueNow: at_s, ariaValueText: timeText(at_s, 1) });
    element.classList.toggle("moved", at_s !== cut.time_s);
    place();
  }

  async function save() {
    if (at_s === cut.time_s || isSaving) return;
    isSaving = true;
    await moveCut(subject, cut, at_s);
    isSaving = false;
    moveTo(cut.time_s);
  }

  function step(by_s) {
    stage.bringIntoSight(clamp(at_s + by_s, ...cut.range));
    moveTo(at_s + by_s);
  }

  element.onpointerdown = (down) => {
    if (down.button) return;
    const grip_s = stage.timeAt(down) - at_s;
    let isDrag = false;
    drag(down, {
      move: (event) => {
        isDrag ||= Math.abs(event.clientX - down.clientX) > LEAST_DRAG_PIXELS;
        if (isDrag && element === document.activeElement)
          moveTo(clamp(stage.timeAt(event) - grip_s, stage.window.start_s, stage.window.end_s));
      },
      drop: () => isDrag && save(),
    });
    element.focus();
  };
  element.onkeydown = (event) => {
    const by_s = event.shiftKey ? LONG_STEP_S : STEP_S;
    const action = {
      ArrowLeft: () => step(-by_s),
      ArrowRight: () => step(by_s),
      Enter: save,
      Delete: () => removeCut(subject, cut),
      Backspace: () => removeCut(subject, cut),
      " ": () => (stage.isPlaying ? stage.toggle() : stage.play({ start_s: at_s })),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  };
  element.onblur = () => isSaving || moveTo(cut.time_s);
  moveTo(at_s);
  return { element, place };
}
