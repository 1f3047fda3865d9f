// Discovered groups: find them, see them on a map, and choose one.

import { get, post } from "./api.js";
import { hold, report, showUndo } from "./changes.js";
import { button, choice, el, empty, field, fill, fillWhenReady, form, refill, waiting } from "./dom.js";
import { GroupMap, groupColour } from "./group-map.js";
import { groupPanel, sizeText, verdict } from "./group-panel.js";
import { onKeys } from "./keys.js";
import { remember } from "./links.js";
import { catchUp, onChange, oneAtATime } from "./live.js";
import { complain, hideProblem } from "./notice.js";
import { play, toggle } from "./player.js";
import { count } from "./words.js";

export async function groupsView({ options, kept, signal }) {
  const last = await get("groups");
  const of = choice({ raga: "Raga", singer: "Singer", composition: "Composition" }, last?.of ?? "raga");
  const k = el("input.short", { type: "number", min: 1, placeholder: "Estimate" });
  const onlyNew = el("input", { type: "checkbox" });
  const [find, progress, place] = [el("button", "Find groups"), el(""), el("")];
  let [run, leaving, chosen] = [null, new AbortController(), Number(options.group)];
  kept.drafts ??= {};
  // Compositions are found by aligning every item, which takes neither.
  of.onchange = () => (k.disabled = onlyNew.disabled = of.value === "composition");
  of.onchange();

  function show(discovery) {
    if (signal.aborted) return;
    if (run && discovery && run.identity === identityOf(discovery)) return run.update(discovery);
    if (run) hold();
    leaving.abort();
    leaving = new AbortController();
    run = discovery && runView(discovery, chosen, kept.drafts, AbortSignal.any([signal, leaving.signal]));
    fill(place, run?.element ?? empty("Find the groups among the items that nobody has labelled."));
  }
  const refresh = oneAtATime(async () => {
    chosen = run?.chosen();
    show(await get("groups"));
  });

  async function discover() {
    hideProblem();
    [find.disabled, place.hidden] = [true, true];
    fill(progress, waiting("Grouping…"));
    try {
      const found = await post("groups", {
        of: of.value,
        ...(!k.disabled && { k: k.valueAsNumber || null, only_new: onlyNew.checked }),
      });
      await Promise.all([catchUp(), refresh()]);
      if (found.operation) report(found.operation, `${count(found.clusters.length, "group")} by ${found.of}`);
      showUndo();
    } catch (error) {
      complain(error);
    } finally {
      [find.disabled, place.hidden] = [false, false];
      fill(progress);
    }
  }

  show(last);
  onChange(refresh, signal);
  onKeys({ " ": toggle }, signal);
  const controls = form(
    ".row",
    discover,
    field("Group by", of),
    field("How many", k),
    el("label.check", { title: "Leave out the items that are recognised" }, onlyNew, "Only new"),
    find,
  );
  return [el(".row.spread", el("h1", "Groups"), controls), progress, place];
}

/** The same for as long as the map is. Taking a member out only moves it among the ungrouped. */
const identityOf = ({ of, clusters, ungrouped, left_out }) =>
  JSON.stringify([
    of,
    clusters[0]?.id,
    left_out,
    clusters.reduce((sum, { size }) => sum + size, ungrouped.length),
  ]);

function runView(discovery, chosenId, drafts, signal) {
  const [mapPlace, list, panel] = [
    el("section.card.flush.map-place"),
    el("ul.groups"),
    el("section.card.group"),
  ];
  let [map, picked] = [null, null];
  const groupWith = (id) => discovery.clusters.find((each) => each.id === id);

  function show() {
    const { clusters, of } = discovery;
    const group = groupWith(chosenId) ?? clusters[0];
    chosenId = group?.id;
    if (!signal.aborted) remember("groups", { group: chosenId });
    refill(
      list,
      clusters.map((each, rank) => groupRow(each, of, rank, each === group, () => choose(each.id))),
    );
    refill(
      panel,
      group ? groupPanel(group, of, (drafts[chosenId] ??= {}), picked) : empty("No groups were found."),
    );
    map?.choose(chosenId);
  }

  function choose(id) {
    chosenId = id;
    show();
    panel.scrollTop = 0;
    panel.scrollIntoView({ block: "nearest" });
  }

  function pick(point) {
    play((picked = point));
    chosenId = point.group ?? chosenId;
    show();
  }

  function drawMap(points) {
    map = new GroupMap(points, pick, signal);
    map.regroup(discovery.clusters);
    map.choose(chosenId);
    return map.element;
  }

  function update(now) {
    const before = groupWith(chosenId)?.stamp;
    discovery = now;
    if (groupWith(chosenId)?.stamp !== before) hold();
    map?.regroup(discovery.clusters);
    show();
  }

  show();
  fillWhenReady(mapPlace, "Drawing the map…", get("map").then(drawMap));
  const leftOut = Object.entries(discovery.left_out).map(
    ([reason, number]) => ` Left out: ${number} ${reason}.`,
  );
  const help = el("p.help", "Click a point to hear it. Points that lie close together sound alike.", leftOut);
  const element = el(".columns", el("", mapPlace, help, el("section.card.flush", list)), panel);
  return { element, update, identity: identityOf(discovery), chosen: () => chosenId };
}

function groupRow(group, of, rank, isChosen, onclick) {
  const swatch = el("span.swatch", { style: { background: groupColour(rank) } });
  const content = [
    swatch,
    el("b", `Group ${group.id}`),
    el("span.grow", verdict(group, of)),
    el("small", sizeText(group)),
  ];
  return el("li", button(content, onclick, { ariaPressed: isChosen }));
}
