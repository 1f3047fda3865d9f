"""`discover`: group the items that nobody has named, by raga or by singer, and describe each group."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError
from vecraga.formats.own_tables import read_own_table
from vecraga.learning.classifier import Answer, RagaCandidate, SingerCandidate
from vecraga.learning.discovery import WINDOWS_PER_ITEM, Grouping, Options, find_groups, sampled_rows
from vecraga.learning.discovery_lessons import SHIFT_S, EncoderSettings, Sample
from vecraga.notation import describe_left_out
from vecraga.numerics import evenly_spaced, unit
from vecraga.operations import compositions
from vecraga.operations.groups import as_discovery
from vecraga.operations.own_tables import NO_OWN_VECTOR, OwnVectors
from vecraga.raga.catalogue import by_key
from vecraga.raga.evidence import Evidence
from vecraga.raga.names import OWN_PREFIX
from vecraga.raga.svaras import svara_names
from vecraga.results import Discovery
from vecraga.state.corrections import corrections_of
from vecraga.state.embedding import embed
from vecraga.state.groups import Run, item_states, save_run
from vecraga.state.item_vectors import comparable, joined_vectors
from vecraga.state.items import ItemTable, item_table
from vecraga.state.labels import is_labelled
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage, item_passages, library_training_set
from vecraga.state.predictions import item_answers, predict
from vecraga.state.records import WINDOW_KIND
from vecraga.state.targets import recording_with_id
from vecraga.state.transaction import Transaction

LABELLED_WINDOWS = 2000
VIEWS = 96
_VOTERS = 24
_CANDIDATES_PER_VOTER = 5
_TYPICAL_ITEMS = 3
_KNOWN_FROM = 0.4
"""A group looks new while its members give less probability than this to the nearest name and its kin."""
_LEAST_SVARA_SHARE = 0.03

type Loader = Callable[[np.ndarray], list[Passage]]
"""Gives some of the items that are grouped, with their windows."""


def discover(
    state: LibraryState,
    kind: str,
    options: Options,
    *,
    only_new: bool,
    tradition: str | None,
    vectors: Any,
    on_progress: Callable[[str], None],
) -> Discovery:
    if kind == compositions.KIND:
        if only_new or tradition or vectors is not None:
            raise UsageError("--only-new, --tradition and --vectors have no effect on compositions.")
        return compositions.discover_compositions(state, options, on_progress)
    if kind not in WINDOW_KIND:
        raise UsageError(f"Groups are of raga, of singer or of composition, not of {kind!r}.")
    if tradition and kind == "singer":
        raise UsageError("--tradition limits the nearest ragas, so it has no effect on groups of singers.")
    own = None if vectors is None else OwnVectors(state, read_own_table(vectors), kind)
    items, pooled, left_out = _unlabelled_items(state, kind, tradition, only_new=only_new)

    def load(rows: np.ndarray) -> list[Passage]:
        return item_passages(state, kind, items.take(rows), tradition=tradition)

    if own:
        passages = load(np.arange(len(items)))
        is_covered = np.array(list(map(own.covers, passages)), bool)
        items, passages = items.take(is_covered), list(compress(passages, is_covered))
        left_out += Counter({NO_OWN_VECTOR: len(is_covered) - len(items)})
    if options.k and options.k > len(items) > 0:
        raise VecragaError(
            f"{options.k} groups were asked for, but there are only {len(items)} item(s) to group"
            f"{describe_left_out(left_out)}. Ask for fewer, or leave the number out to have it estimated."
        )
    found = (
        own.group(passages, options)
        if own
        else group_items(state, kind, pooled, load, options, use_labels=True)
    )
    order = np.lexsort((-found.similarities, found.groups, found.groups < 0))
    members = [order[found.groups[order] == group] for group in range(found.groups.max(initial=-1) + 1)]
    run = Run(
        {"of": kind, "method": options.method, "seed": options.seed, "left_out": dict(left_out)},
        np.array(items.ids(order), bytes),
        item_states(state, items.take(order), kind),
        found.groups[order].astype(np.int32),
        found.similarities[order].astype(np.float32),
        _describe(state, kind, members, load),
    )
    with Transaction(state.folder, "discover").commit() as transaction:
        run = save_run(transaction, run, found.vectors[order])
        transaction.summary = f"{len(members)} group(s) by {kind} among {len(items)} item(s)"
    return as_discovery(state, run)


def _unlabelled_items(
    state: LibraryState, kind: str, tradition: str | None, *, only_new: bool
) -> tuple[ItemTable, np.ndarray, Counter[str]]:
    """The items to group, their vectors, and why the others are left out.

    They come by id, so that the order of ingesting does not matter.
    """
    labels, every = state.labels(kind=kind), item_table(state, with_gaps=True)
    is_current = comparable(state, kind, every)
    is_open = is_current.copy()
    for position, id_, span in every.places(labels):
        is_open[position] &= not is_labelled(labels[id_], span)
    items, batches = joined_vectors(state, kind, every.take(is_open))
    is_new = np.ones(len(items), bool)
    if only_new:
        for position, answer in item_answers(
            state, kind, items, top=_CANDIDATES_PER_VOTER, tradition=tradition
        ):
            is_new[position] = nearest_name([answer])["new"]
    left_out = {
        "labelled": is_current.sum() - is_open.sum(),
        "no melody" if kind == "raga" else "no voice": is_open.sum() - len(items),
        "recognised": len(items) - is_new.sum(),
        "needs refresh": len(every) - is_current.sum(),
    }
    order = np.argsort(items.ids(), kind="stable")
    order = order[is_new[order]]
    vectors = np.concatenate([each.vectors for each in batches] or [np.zeros((0, 0))])[order]
    return items.take(order), vectors, +Counter({why: int(count) for why, count in left_out.items()})


def group_items(
    state: LibraryState, kind: str, vectors: np.ndarray, load: Loader, options: Options, *, use_labels: bool
) -> Grouping:
    """With `use_labels`, the library's labelled windows serve an encoder as negatives."""
    if options.encoder and options.encoder.transform == "rotate" and kind != "raga":
        raise UsageError("Only a raga's windows can be rotated.")
    sample = partial(
        sample_windows, state, kind, len(vectors), load, seed=options.seed, use_labels=use_labels
    )
    return find_groups(vectors.astype(np.float32), sample, options, kind=kind)


def sample_windows(
    state: LibraryState,
    kind: str,
    items: int,
    load: Loader,
    encoder: EncoderSettings | None,
    *,
    seed: int,
    use_labels: bool,
) -> Sample:
    """A sample of windows, so that the cost does not grow with the library."""
    random = np.random.default_rng(seed)
    rows = sampled_rows(items, random)
    loaded = dict(zip(rows.tolist(), load(rows), strict=True))
    own = [each.windows.at_most(WINDOWS_PER_ITEM) for each in loaded.values()]
    owners = np.repeat(rows, [len(windows.spans) for windows in own])
    spans, vectors = (np.vstack(parts) for parts in zip(*own, strict=True))
    if encoder is None:
        return Sample.of(vectors, owners)
    views = [
        (vectors[row], view)
        for row in random.permutation(len(owners))[:VIEWS]
        for view in _transformed(state, kind, loaded[owners[row]], Span(*spans[row]), encoder, random)
    ]
    labels = [label for label in state.all_labels(kind) if use_labels and not label.is_self_label]
    labelled = library_training_set(state, kind, labels).vectors.reshape(-1, vectors.shape[1])
    pairs = np.array(views, np.float32).reshape(-1, 2, vectors.shape[1])
    return Sample(vectors, owners, random.permutation(labelled)[:LABELLED_WINDOWS], pairs)


def _transformed(
    state: LibraryState,
    kind: str,
    passage: Passage,
    span: Span,
    encoder: EncoderSettings,
    random: np.random.Generator,
) -> np.ndarray:
    """The window embedded again, a moment later or on another tonic: [1, D], or [0, D] if nothing is left."""
    recording, item = recording_with_id(state, passage.recording or ""), passage.item
    corrections = corrections_of(state, recording.id)
    semitones = random.integers(1, 12) if encoder.transform == "rotate" else 0
    if item.tonic_hz:
        corrections = replace(corrections, tonics=((item.span, item.tonic_hz * 2 ** (semitones / 12)),))
    if encoder.transform == "shift":
        span = span.shifted(min(SHIFT_S, span.duration_s / 3)).within(recording.span)
    return (
        embed(state.features(recording), state.pipeline, corrections, span)
        .windows[WINDOW_KIND[kind]]
        .vectors[:1]
    )


def _describe(state: LibraryState, kind: str, groups: list[np.ndarray], load: Loader) -> list[dict[str, Any]]:
    """Each group's nearest name, svaras and typical passages, ready to be stored as JSON."""
    voters = [members[evenly_spaced(len(members), _VOTERS)].tolist() for members in groups]
    asked = [row for some in voters for row in some]
    rows = [*asked, *(row for members in groups for row in members[:_TYPICAL_ITEMS].tolist())]
    loaded = dict(zip(rows, load(np.array(rows, int)), strict=True))
    answers = iter(predict(state, kind, [loaded[row] for row in asked], top=_CANDIDATES_PER_VOTER))
    descriptions = []
    for members, some in zip(groups, voters, strict=True):
        voting, typical = ([loaded[row] for row in each] for each in (some, members[:_TYPICAL_ITEMS]))
        nearest = nearest_name([next(answers) for _ in voting])
        middle, passages = unit(np.array([each.vector for each in voting]).sum(axis=0)), []
        for each in typical:
            span, similarity = each.best_window(middle)
            passages.append({**span._asdict(), "recording": each.recording, "similarity": similarity})
        svaras = _svaras(typical, nearest["nearest_key"]) if kind == "raga" else []
        descriptions.append(nearest | {"svaras": svaras, "typical": passages})
    return descriptions


def nearest_name(answers: Sequence[Answer]) -> dict[str, Any]:
    """The name that the members' answers favour, and whether the group looks new all the same."""
    candidates = [each for answer in answers for each in answer.candidates]
    if not candidates:
        return {"nearest": None, "nearest_key": None, "probability": None, "new": True}
    totals: dict[str, float] = defaultdict(float)
    for each in candidates:
        totals[each.key] += each.probability
    best = max(candidates, key=lambda each: totals[each.key])
    support = sum(each.probability for each in candidates if each.key == best.key or _are_kin(each, best))
    return {
        "nearest": best.name,
        "nearest_key": best.key if isinstance(best, RagaCandidate) else None,
        "probability": totals[best.key] / len(answers),
        "new": support / len(answers) < _KNOWN_FROM,
    }


def _are_kin(*candidates: RagaCandidate | SingerCandidate) -> bool:
    """Doubt between a raga and its counterpart, or another of its scale, is no sign of a new raga."""
    if not all(isinstance(each, RagaCandidate) and each.tradition for each in candidates):
        return False
    first, second = (by_key(each.key) for each in candidates)
    return first.counterpart == second.key or all(
        {step % 12 for step in ours} == {step % 12 for step in theirs}
        for ours, theirs in ((first.ascent, second.ascent), (first.descent, second.descent))
    )


def _svaras(typical: Sequence[Passage], nearest_key: str | None) -> list[tuple[str, float]]:
    shares = [Evidence.of(each.evidence).sung for each in typical if each.evidence is not None]
    if not shares:
        return []
    is_listed = nearest_key and not nearest_key.startswith(OWN_PREFIX)
    names = (
        by_key(nearest_key).svara_names if nearest_key and is_listed else svara_names(typical[0].tradition)
    )
    return [
        pair
        for pair in zip(names, np.mean(shares, axis=0).tolist(), strict=True)
        if pair[1] >= _LEAST_SVARA_SHARE
    ]
