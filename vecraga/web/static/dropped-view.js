// Files dropped on the page are queried. They are not added to the library.

import { el, empty } from "./dom.js";
import { link } from "./links.js";
import { notify } from "./notice.js";
import { Upload, uploadDesk } from "./uploads.js";

const FOLDER = "is a folder. Drop the recordings in it, or add it to the library with vecraga ingest.";
/** Each is analysed when it is first opened. */
const dropped = [];

function accept(files) {
  const first = dropped.length;
  for (const file of files) dropped.push(new Upload(file, { href: link(`dropped/${dropped.length + 1}`) }));
  if (dropped[first]?.source.href === location.hash) dispatchEvent(new Event("hashchange"));
  else if (files.length) location.hash = dropped[first].source.href;
}

export function acceptFiles() {
  const [picker, hint] = ["file", "drop-hint"].map((id) => document.getElementById(id));
  document.getElementById("ask").onclick = () => picker.click();
  picker.onchange = () => {
    accept([...picker.files]);
    picker.value = "";
  };
  document.ondragenter = document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hint.hidden = false;
  };
  hint.ondragleave = () => (hint.hidden = true);
  document.ondrop = (event) => {
    hint.hidden = true;
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (items.length) event.preventDefault();
    const { files = [], folders = [] } = Object.groupBy(items, (item) =>
      item.webkitGetAsEntry()?.isDirectory ? "folders" : "files",
    );
    accept(files.map((item) => item.getAsFile()));
    // Not as a problem, which the step to the files' view would hide.
    if (folders.length) notify(`${folders[0].webkitGetAsEntry().name} ${FOLDER}`);
  };
}

export function droppedView({ id, kept, signal }) {
  const shown = dropped[id - 1];
  if (!shown) return empty("Drop recordings anywhere on this page.");
  const tabs = dropped.map((each) =>
    el("a", { href: each.source.href, ariaCurrent: each === shown ? "page" : null }, each.file.name),
  );
  return [
    tabs.length > 1 && el(".row.tabs", tabs),
    el("h1", shown.file.name),
    uploadDesk(shown, { kept, signal }),
  ];
}
