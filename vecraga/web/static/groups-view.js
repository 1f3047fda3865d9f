// Discovered groups: hear them, name them, take a member out.

import { svaraBars } from "./answers.js";
import { get, post } from "./api.js";
import { change, onChange } from "./changes.js";
import { button, choice, el, empty, field, fill, fillWhenReady, form } from "./dom.js";
import { GroupMap, groupColour, memberKey } from "./group-map.js";
import { onKeys } from "./keys.js";
import { remember } from "./links.js";
import { mark } from "./marks.js";
import { labelValue, nameInput } from "./names.js";
import { passageRow } from "./passages.js";
import { play, toggle } from "./player.js";
import { count, lengthText, percent } from "./words.js";

const MEMBERS_AT_ONCE = 25;

export async function groupsView({ options, signal }) {
  const last = await get("groups");
  const of = choice({ raga: "Raga", singer: "Singer" }, last?.of ?? "raga");
  const k = el("input.short", { type: "number", min: 1, placeholder: "Estimate" });
  const place = el("");
  let run = new AbortController();
  function show(discovery, chosen) {
    run.abort();
    run = new AbortController();
    return runView(discovery, chosen, AbortSignal.any([signal, run.signal]));
  }
  function discover() {
    const found = post("groups", { of: of.value, k: k.valueAsNumber || null });
    fillWhenReady(place, "Grouping…", found.then(show));
  }
  fill(
    place,
    last
      ? show(last, Number(options.group))
      : empty("Find the groups among the items that nobody has labelled."),
  );
  onKeys({ " ": toggle }, signal);
  const controls = form(
    ".row",
    discover,
    field("Group by", of),
    field("How many", k),
    el("button", "Find groups"),
  );
  return [el(".row.spread", el("h1", "Groups"), controls), place];
}

function runView(discovery, chosenId, signal) {
  const [mapPlace, list, panel] = [
    el("section.card.flush.map-place"),
    el("ul.groups"),
    el("section.card.group"),
  ];
  let [map, picked] = [null, null];

  function choose(id) {
    const { clusters } = discovery;
    const group = clusters.find((each) => each.id === id) ?? clusters[0];
    chosenId = group?.id;
    if (!signal.aborted) remember("groups", { group: chosenId });
    fill(
      list,
      clusters.map((each, rank) => groupRow(each, rank, each === group, () => choose(each.id))),
    );
    fill(panel, group ? groupPanel(group, discovery.of, picked) : empty("No groups were found."));
    map?.choose(chosenId);
  }

  function pick(point) {
    play((picked = point));
    choose(point.group ?? chosenId);
  }

  function drawMap(points) {
    map = new GroupMap(points, pick, signal);
    map.regroup(discovery.clusters);
    map.choose(chosenId);
    return map.element;
  }

  onChange(async () => {
    discovery = await get("groups");
    map?.regroup(discovery.clusters);
    choose(chosenId);
  }, signal);
  choose(chosenId);
  fillWhenReady(mapPlace, "Drawing the map…", get("map").then(drawMap));
  const leftOut = Object.entries(discovery.left_out).map(
    ([reason, number]) => ` Left out: ${number} ${reason}.`,
  );
  const help = el("p.help", "Click a point to hear it. Points that lie close together sound alike.", leftOut);
  return el(".columns", el("", mapPlace, help, el("section.card.flush", list)), panel);
}

function verdict({ named, nearest, probability, new: isNew }) {
  if (named) return mark({ text: named, by: "person" });
  if (isNew || !nearest)
    return mark({ text: "looks new", note: nearest && `nearest ${nearest}`, by: "nobody" });
  return mark({ text: nearest, note: percent(probability), by: "model" });
}

const sizeText = ({ size, duration_s }) => `${count(size, "item")}, ${lengthText(duration_s)}`;

function groupRow(group, rank, isChosen, onclick) {
  const swatch = el("span.swatch", { style: { background: groupColour(rank) } });
  const content = [
    swatch,
    el("b", `Group ${group.id}`),
    el("span.grow", verdict(group)),
    el("small", sizeText(group)),
  ];
  return el("li", button(content, onclick, { ariaPressed: isChosen }));
}

function groupPanel(group, of, picked) {
  const { id, nearest, nearest_key, typical, svaras } = group;
  const input = nameInput(of, { required: true });
  const name = (value) => change(`groups/${id}/label`, { [of]: value });
  const naming = form(
    ".row",
    () => name(input.value),
    field(`This ${of} is`, input),
    el("button.primary", "Name the group"),
    nearest &&
      !group.named &&
      button(`It is ${nearest}`, () => name(labelValue({ key: nearest_key, name: nearest }))),
  );
  return [
    el(".row.spread", el("h2", `Group ${id} `, verdict(group)), el("small", sizeText(group))),
    group.outdated
      ? el("p.caution", "Some members have changed since. Find the groups again to name them.")
      : naming,
    svaraBars(Object.fromEntries(svaras.map((svara) => [svara.name, svara.share]))),
    el(
      ".row.spread",
      el("h3", "Typical passages"),
      button("Play them all", () => play(...typical), { disabled: !typical.length }),
    ),
    el(
      "ul.passages.typical",
      typical.map((passage) => passageRow(passage)),
    ),
    el("h3", "Members, the most typical first"),
    members(group, picked),
  ];
}

/** The member that was clicked on the map comes first. */
function members({ id, recordings }, picked) {
  const isPicked = (member) => picked && memberKey(member) === memberKey(picked);
  const ordered = [...recordings.filter(isPicked), ...recordings.filter((member) => !isPicked(member))];
  const list = el("ul.passages.members");
  function row(member) {
    const leave = () =>
      change(`groups/${id}/leave`, { recording: member.recording, start_s: member.start_s });
    const element = passageRow(member, { extra: button("Take out", leave, { className: "quiet" }) });
    element.classList.toggle("picked", Boolean(isPicked(member)));
    return element;
  }
  function showMore() {
    list.append(...ordered.slice(list.children.length, list.children.length + MEMBERS_AT_ONCE).map(row));
    more.hidden = list.children.length === ordered.length;
  }
  const more = button("Show more", showMore);
  showMore();
  return [list, more];
}
