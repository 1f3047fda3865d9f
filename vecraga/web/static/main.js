// Opens the view that the address names.

import { get } from "./api.js";
import { onChange, refreshUndo, undo } from "./changes.js";
import { el, fill, fillWhenReady } from "./dom.js";
import { acceptFiles, droppedView } from "./dropped-view.js";
import { findView } from "./find-view.js";
import { groupsView } from "./groups-view.js";
import { onKeys } from "./keys.js";
import { libraryView } from "./library-view.js";
import { currentPlace } from "./links.js";
import { loadCatalogue, offerNames } from "./names.js";
import { complain } from "./notice.js";
import { recordingView } from "./recording-view.js";
import { reviewView } from "./review-view.js";

// Each resolves to its content, and stops listening to the page when its `signal` aborts.
const VIEWS = {
  library: libraryView,
  recording: recordingView,
  dropped: droppedView,
  find: findView,
  groups: groupsView,
  review: reviewView,
};
const catalogue = loadCatalogue();
let leaving = new AbortController();

async function open() {
  leaving.abort();
  leaving = new AbortController();
  const { view, id, options } = currentPlace();
  const name = Object.hasOwn(VIEWS, view) ? view : "library";
  for (const tab of document.querySelectorAll("nav a"))
    tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  const place = el(`.${name}-view`);
  const context = { id, options, signal: leaving.signal };
  fill(document.querySelector("main"), place);
  scrollTo(0, 0);
  await fillWhenReady(
    place,
    "Opening…",
    catalogue.then(() => VIEWS[name](context)),
  );
  place.querySelector("input.notation:placeholder-shown")?.focus();
}

const refreshNames = () => catalogue.then(() => get("info")).then(offerNames);

addEventListener("hashchange", open);
addEventListener("unhandledrejection", (event) => complain(event.reason));
addEventListener("focus", () => refreshUndo().catch(() => {}));
onChange(refreshNames);
onKeys({ u: undo });
acceptFiles(open);
refreshUndo();
open().then(refreshNames);
