// A file dropped on the page is queried. It is not added to the library.

import { upload } from "./api.js";
import { Desk } from "./desk.js";
import { el, empty, fillWhenReady } from "./dom.js";
import { link, passageLink } from "./links.js";
import { timeText } from "./words.js";

let dropped = null;

/** `open` opens the view that the address names. */
export function acceptFiles(open) {
  const [picker, hint] = ["file", "drop-hint"].map((id) => document.getElementById(id));
  function accept(file) {
    if (!file) return;
    if (dropped) URL.revokeObjectURL(dropped.url);
    dropped = { file, url: URL.createObjectURL(file), answer: upload("query", file) };
    history.pushState(null, "", link("dropped"));
    open();
    picker.value = "";
  }
  document.getElementById("ask").onclick = () => picker.click();
  picker.onchange = () => accept(picker.files[0]);
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hint.hidden = false;
  };
  hint.ondragleave = () => (hint.hidden = true);
  document.ondrop = (event) => {
    hint.hidden = true;
    if (event.dataTransfer.files.length) event.preventDefault();
    accept(event.dataTransfer.files[0]);
  };
}

export function droppedView({ signal }) {
  if (!dropped) return empty("Drop a recording anywhere on this page.");
  const [{ file, url, answer }, place] = [dropped, el("")];
  function content(result) {
    const { contour, duration_s, recording, labels, damage } = result;
    const ask = (verb, span) => upload(verb, file, span);
    const desk = new Desk({ contour, duration_s, source: { url, path: file.name }, signal, ask });
    desk.show({ result, labels });
    const standing = recording
      ? el("a", { href: passageLink({ recording }) }, "already in the library")
      : "not in the library";
    return [
      el(".heading", el("small", `${timeText(duration_s)} · `, standing), damage && el("p.caution", damage)),
      el("section.card", desk.toolbar, desk.stage.element),
      el(".columns", desk.answers, desk.results),
    ];
  }
  fillWhenReady(place, "Listening…", answer.then(content));
  return [el("h1", file.name), place];
}
