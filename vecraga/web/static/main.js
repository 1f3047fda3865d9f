// Opens the view that the address names.

import { showUndo, undoHere } from "./changes.js";
import { el, fill, fillWhenReady } from "./dom.js";
import { acceptFiles, droppedView } from "./dropped-view.js";
import { findView } from "./find-view.js";
import { groupsView } from "./groups-view.js";
import { onKeys } from "./keys.js";
import { libraryView } from "./library-view.js";
import { currentPlace, keptHere } from "./links.js";
import { announce, catchUp, onChange, overview, revision, watch } from "./live.js";
import { loadCatalogue, offerNames } from "./names.js";
import { complain, hideProblem } from "./notice.js";
import { recordingView } from "./recording-view.js";
import { reviewView } from "./review-view.js";
import { singView } from "./sing-view.js";

// Each resolves to its content, and stops listening to the page when its `signal` aborts.
// What it puts in `kept` is there again after Back.
const VIEWS = {
  library: libraryView,
  recording: recordingView,
  dropped: droppedView,
  find: findView,
  sing: singView,
  groups: groupsView,
  review: reviewView,
};
const ready = Promise.all([loadCatalogue(), watch().then(showUndo)]);
let leaving = new AbortController();

async function open() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [{ view, id, options }, kept] = [currentPlace(), keptHere()];
  const name = Object.hasOwn(VIEWS, view) ? view : "library";
  for (const tab of document.querySelectorAll("nav a"))
    tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  const place = el(`.${name}-view`);
  fill(document.querySelector("main"), place);
  keepScroll(place, kept, signal);
  async function content() {
    await ready;
    await catchUp();
    if (signal.aborted) return null;
    const before = revision;
    try {
      return await VIEWS[name]({ id, options, kept, signal, reopen: open });
    } catch (error) {
      onChange(open, signal);
      throw error;
    } finally {
      if (revision !== before) announce();
    }
  }
  await fillWhenReady(place, "Opening…", content());
  place.querySelector("input.notation:placeholder-shown")?.focus();
}

/** The view is as tall as it was until the user acts, since its content arrives bit by bit. */
function keepScroll(place, kept, signal) {
  const { top = 0, height = 0 } = kept.scroll ?? {};
  place.style.minHeight = `${height}px`;
  scrollTo(0, top);
  place.addEventListener("input", () => (place.style.minHeight = ""));
  signal.addEventListener("abort", () => (kept.scroll = { top: scrollY, height: place.offsetHeight }));
}

function navigate() {
  hideProblem();
  open();
}

const refreshNames = () => void overview().then(offerNames, () => {});

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
// The browser ignores a link to where it is already.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.href !== location.href || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.replaceState(null, "");
  navigate();
});
addEventListener("unhandledrejection", (event) => complain(event.reason));
onChange(refreshNames);
onKeys({ u: undoHere });
acceptFiles();
open().then(refreshNames);
