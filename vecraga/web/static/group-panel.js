// One group: its name, its typical passages and its members.

import { svaraBars } from "./answers.js";
import { change } from "./changes.js";
import { button, el, field, form } from "./dom.js";
import { memberKey } from "./group-map.js";
import { contradicted, listed } from "./labelling.js";
import { mark } from "./marks.js";
import { labelValue, nameInput } from "./names.js";
import { passageRow } from "./passages.js";
import { play } from "./player.js";
import { count, fileName, lengthText, percent } from "./words.js";

const MEMBERS_AT_ONCE = 25;

export function verdict({ named, nearest, probability, new: isNew }, of) {
  if (named) return mark({ text: named, by: "person" });
  if (of === "composition" && !nearest) return mark({ text: "no title", by: "nobody" });
  if (isNew || !nearest)
    return mark({ text: "looks new", note: nearest && `nearest ${nearest}`, by: "nobody" });
  return mark({ text: nearest, note: percent(probability), by: "model" });
}

export const sizeText = ({ size, duration_s }) => `${count(size, "item")}, ${lengthText(duration_s)}`;

/** `draft` keeps the typed name and the length of the list while the group changes. */
export function groupPanel(group, of, draft, picked) {
  const { id, nearest, nearest_key, typical, svaras } = group;
  const playable = typical.filter(({ missing }) => !missing);
  const input = (draft.input ??=
    of === "composition" ? el("input", { required: true }) : nameInput(of, { required: true }));
  const name = async (value) => (await nameGroup(group, of, value)) && (input.value = "");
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
    el(".row.spread", el("h2", `Group ${id} `, verdict(group, of)), el("small", sizeText(group))),
    group.outdated
      ? el("p.caution", "Some members have changed since. Find the groups again to name them.")
      : naming,
    el("", svaraBars(Object.fromEntries(svaras.map((svara) => [svara.name, svara.share])))),
    typical.length > 0 &&
      el(
        ".row.spread",
        el("h3", "Typical passages"),
        button("Play them all", () => play(...playable), { disabled: !playable.length }),
      ),
    el(
      "ul.passages.typical",
      typical.map((passage) => passageRow(passage)),
    ),
    el("h3", "Members, the most typical first"),
    members(group, draft, picked),
  ];
}

const valuesOf = (labels) => listed(labels.map(({ value }) => value));

function nameGroup({ id, stamp }, of, value) {
  const [kind, name] = of === "composition" ? ["title", { fields: { title: value } }] : [of, { [of]: value }];
  function describe({ given, taken, left }) {
    const fresh = Object.values(given)
      .flat()
      .filter(({ source }) => source === "group");
    const replaced = contradicted(Object.values(taken).flat(), fresh);
    const recordings = count(Object.keys(given).length, "recording");
    return [
      `${kind} ${valuesOf(fresh) || value} on ${recordings} of Group ${id}`,
      replaced.length && `It replaces ${valuesOf(replaced)}.`,
      left && `Left as they were: ${count(left, "label")} given to single recordings.`,
    ];
  }
  return change(`groups/${id}/label`, { ...name, seen: stamp }, { describe });
}

function takeOut({ id, stamp }, { recording, start_s, path }) {
  const describe = ({ taken }) => [
    `took ${fileName(path)} out of Group ${id}`,
    taken[recording] && `It is no longer labelled ${valuesOf(taken[recording])}.`,
  ];
  return change(`groups/${id}/leave`, { recording, start_s, seen: stamp }, { describe });
}

/** The member that was clicked on the map comes first. */
function members(group, draft, picked) {
  const isPicked = (member) => picked && memberKey(member) === memberKey(picked);
  const { recordings, outdated } = group;
  const ordered = [...recordings.filter(isPicked), ...recordings.filter((member) => !isPicked(member))];
  const list = el("ul.passages.members");
  function row(member) {
    const extra = !outdated && button("Take out", () => takeOut(group, member), { className: "quiet" });
    const element = passageRow(member, { extra });
    element.classList.toggle("picked", Boolean(isPicked(member)));
    return element;
  }
  function show(length) {
    draft.length = length;
    list.append(...ordered.slice(list.children.length, length).map(row));
    more.hidden = length >= ordered.length;
  }
  const more = button("Show more", () => show(draft.length + MEMBERS_AT_ONCE));
  show(draft.length ?? MEMBERS_AT_ONCE);
  return [list, more];
}
