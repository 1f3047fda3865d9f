// The catalogue, a page at a time.

import { download, get } from "./api.js";
import { button, choice, el, empty, field, fill, form, problem, refill } from "./dom.js";
import { onKeys } from "./keys.js";
import { itemTables } from "./library-rows.js";
import { remember } from "./links.js";
import { onChange, oneAtATime, overview } from "./live.js";
import { legend } from "./marks.js";
import { nameInput } from "./names.js";
import { nextStep } from "./next-step.js";
import { toggle } from "./player.js";
import { count } from "./words.js";

const PAGE_SIZE = 50;
const TYPING_PAUSE_MS = 250;

export async function libraryView({ options, signal }) {
  const filters = {
    search: el("input", { type: "search", value: options.search ?? "", placeholder: "Path, title, album…" }),
    raga: nameInput("raga", { type: "search", value: options.raga ?? "" }),
    singer: nameInput("singer", { type: "search", value: options.singer ?? "" }),
    tradition: choice({ "": "Both", carnatic: "Carnatic", hindustani: "Hindustani" }, options.tradition),
    labelled: choice({ "": "All", true: "Labelled", false: "Not labelled" }, options.labelled),
  };
  const [heading, advice, results] = [el("h1"), el("p.card.next-step"), el(".card.flush")];
  const save = button("Download the catalogue", () => download("export", { ...asked(), offset: null }), {
    title: "These items, as a CSV sheet",
  });
  let [offset, timer] = [Number(options.offset) || 0];
  const asked = () => ({
    ...Object.fromEntries(Object.entries(filters).map(([name, input]) => [name, input.value.trim()])),
    offset: offset || null,
  });

  const refresh = oneAtATime(async () => {
    const wanted = asked();
    const page = await get("items", { ...wanted, limit: PAGE_SIZE }).catch((error) => ({ error }));
    if (signal.aborted || JSON.stringify(wanted) !== JSON.stringify(asked())) return;
    if (page.total && !page.entries.length) return void load(0);
    results.ariaBusy = null;
    remember("library", wanted);
    if (page.error) return fill(results, problem(page.error));
    const { total, entries } = page;
    const none = Object.values(wanted).some(Boolean) ? "No item matches." : "The library is empty.";
    fill(heading, count(total, "item"));
    save.disabled = !total;
    refill(
      results,
      total ? [itemTables(entries), total > PAGE_SIZE && pager(offset, total, load)] : empty(none),
    );
    overview().then(
      (info) => fill(advice, nextStep(info)),
      () => fill(advice),
    );
  });

  function load(from) {
    [offset, results.ariaBusy] = [from, true];
    return refresh();
  }

  const controls = form(
    ".row.filters",
    () => load(0),
    Object.entries({
      Search: "search",
      Raga: "raga",
      Singer: "singer",
      Tradition: "tradition",
      Show: "labelled",
    }).map(([caption, name]) => field(caption, filters[name])),
  );
  controls.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(load, TYPING_PAUSE_MS, 0);
  };
  onChange(refresh, signal);
  // A drive may have been plugged in, which changes nothing in the library.
  addEventListener("focus", refresh, { signal });
  onKeys({ " ": toggle, "/": () => filters.search.focus() }, signal);
  // The advice comes with the table, which it would otherwise push from under the pointer.
  await Promise.allSettled([refresh(), overview()]);
  return [el(".row.spread", heading, el(".row", legend(), save)), advice, controls, results];
}

function pager(offset, total, load) {
  const turnTo = (from) => () => load(from).then(() => scrollTo(0, 0));
  const last = Math.min(offset + PAGE_SIZE, total);
  return el(
    ".row.pager",
    button("Previous", turnTo(Math.max(0, offset - PAGE_SIZE)), { disabled: !offset }),
    el("span", `${(offset + 1).toLocaleString("en")}–${last.toLocaleString("en")}`),
    button("Next", turnTo(last), { disabled: last === total }),
  );
}
