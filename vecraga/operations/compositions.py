"""`discover --of composition`: group the items that are renditions of one piece."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from vecraga.errors import UsageError
from vecraga.learning.discovery import Options
from vecraga.numerics import unit
from vecraga.operations.duplicates import Performances, links_by_recording
from vecraga.operations.groups import as_discovery
from vecraga.raga.renditions import DIM
from vecraga.results import LIKELY_RENDITION, Discovery
from vecraga.runtime.threads import map_on_threads
from vecraga.state.groups import Run, item_state, save_run
from vecraga.state.labels import title_on
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import in_batches
from vecraga.state.records import NO_WINDOWS, Item
from vecraga.state.renditions import Asked, best_matches
from vecraga.state.transaction import Transaction

KIND = "composition"
_MATCHES_PER_ITEM = 5
_BATCH_S = 2 * 3600

type Place = tuple[str, float]
"""An item's recording and start."""


def discover_compositions(
    state: LibraryState, options: Options, on_progress: Callable[[str], None]
) -> Discovery:
    """Items that have a title take part too, and lend it to their groups."""
    if options != Options(seed=options.seed):
        raise UsageError(
            "Compositions are grouped by aligning them, so --k, --method and --space do not apply."
        )
    items: dict[Place, Item] = {}
    links: dict[tuple[Place, Place], float] = {}
    vectors, left_out = {}, Counter[str]()
    for place, item, vector, similarities in _compared(state, on_progress):
        if vector is None:
            left_out["too little melody"] += 1
            continue
        items[place], vectors[place] = item, vector
        links |= {(place, other): similarity for other, similarity in similarities.items()}
    groups = _with_two_performances(state, group_linked(links), items)
    closest: dict[Place, float] = defaultdict(float)
    group_of = {place: number for number, members in enumerate(groups) for place in members}
    for (one, other), similarity in links.items():
        if group_of.get(one, -1) == group_of.get(other):
            closest[one], closest[other] = max(closest[one], similarity), max(closest[other], similarity)
    groups = [sorted(members, key=lambda place: -closest[place]) for members in groups]
    order = [*(place for members in groups for place in members), *sorted(items.keys() - group_of.keys())]
    labels = state.labels({id_ for id_, _ in group_of})

    def description(members: list[Place]) -> dict[str, Any]:
        given = (title_on(labels.get(place[0], []), items[place].span) for place in members)
        titles = Counter(filter(None, given))
        return {
            "nearest": titles.most_common(1)[0][0] if titles else None,
            "nearest_key": None,
            "probability": float(np.mean([closest[place] for place in members])) if titles else None,
            "new": not titles,
            "svaras": [],
            "typical": [],
        }

    run = Run(
        {"of": KIND, "method": "alignment", "seed": options.seed, "left_out": dict(left_out)},
        np.array([id_ for id_, _ in order], bytes),
        np.array([item_state(items[place], "raga") for place in order], np.float64).reshape(-1, 3),
        np.array([group_of.get(place, -1) for place in order], np.int32),
        np.array([closest[place] for place in order], np.float32),
        list(map(description, groups)),
    )
    # On the map, a group's members are drawn together.
    middles = {
        place: mean
        for own in groups
        for mean in [np.mean([vectors[p] for p in own], axis=0)]
        for place in own
    }
    mapped = np.array([vectors[place] + 3 * middles.get(place, vectors[place]) for place in order]).reshape(
        -1, DIM
    )
    with Transaction(state.folder, "discover").commit() as transaction:
        run = save_run(transaction, run, unit(mapped))
        transaction.summary = f"{len(groups)} group(s) by {KIND} among {len(items)} item(s)"
    return as_discovery(state, run)


def group_linked[T: (Place, str)](links: dict[tuple[T, T], float]) -> list[list[T]]:
    """Groups of two or more, the largest first, from the similarity of each item to its best matches.

    Two groups join only if they have a link for each member of the smaller, so that one false match does not
    join two compositions.
    """
    likely = [
        pair
        for pair in sorted(links, key=lambda pair: (-links[pair], pair))
        if links[pair] >= LIKELY_RENDITION
    ]
    neighbours: dict[T, set[T]] = defaultdict(set)
    for one, other in likely:
        neighbours[one].add(other)
        neighbours[other].add(one)
    group_of = {member: {member} for member in neighbours}
    for one, other in likely * 2:  # groups that have grown may now have enough links
        smaller, larger = sorted((group_of[one], group_of[other]), key=len)
        if smaller is not larger and sum(len(neighbours[each] & larger) for each in smaller) >= len(smaller):
            larger |= smaller
            group_of |= dict.fromkeys(smaller, larger)
    distinct = {id(group): group for group in group_of.values()}.values()
    return sorted(map(sorted, distinct), key=lambda members: (-len(members), members))


def _with_two_performances(
    state: LibraryState, groups: list[list[Place]], items: dict[Place, Item]
) -> list[list[Place]]:
    """Without the groups that only hold duplicates of one performance."""
    links = links_by_recording(state, {id_ for members in groups for id_, _ in members})

    def count(members: list[Place]) -> int:
        heard, longest_first = (
            Performances(links),
            sorted(members, key=lambda place: -items[place].span.duration_s),
        )
        return sum(heard.add(place[0], items[place].span) for place in longest_first)

    return [members for members in groups if count(members) > 1]


def _compared(
    state: LibraryState, on_progress: Callable[[str], None]
) -> Iterator[tuple[Place, Item, np.ndarray | None, dict[Place, float]]]:
    """Each item, the mean of its windows, and its similarity to its best matches."""
    done = 0
    for batch in in_batches(state.recordings().values(), _BATCH_S):
        on_progress(f"Comparing melodies: {done}/{len(state.present)} recordings")
        items, windows = state.items(batch), state.windows(batch, "rendition")
        contours = dict(zip(items, state.contours(batch), strict=True))
        owned = [(id_, item) for id_, own in items.items() for item in own]
        asked = [Asked(contours[id_], item, [id_]) for id_, item in owned]
        for (id_, item), matches in zip(
            owned, map_on_threads(partial(best_matches, state, top=_MATCHES_PER_ITEM), asked), strict=True
        ):
            own = windows.get(id_, NO_WINDOWS)
            inside = own.vectors[own.share_in(item.span) > 0.5]
            similarities = {(each.recording.id, each.item.span.start_s): each.similarity for each in matches}
            yield (
                (id_, item.span.start_s),
                item,
                unit(inside.sum(axis=0)) if len(inside) else None,
                similarities,
            )
        done += len(batch)
