"""From the probabilities of ragas to an answer: its candidates, and whether one can be named."""

from collections import defaultdict
from collections.abc import Container, Mapping
from functools import cache

from vecraga.learning.classifier import RagaAnswer, RagaCandidate
from vecraga.raga.catalogue import Raga, ragas, ragas_by_key
from vecraga.raga.features import scale_of
from vecraga.raga.names import OWN_PREFIX, display_name, share_a_name

UNKNOWN_PRIOR = 0.03
"""The prior probability of a raga that has no reference."""
SURE = 0.7
"""The probability from which a raga is named."""
SURELY_ONE_OF = 0.8
"""The probability from which two or three ragas of the same svaras are named together."""
VERDICT_CANDIDATES = 5
"""The verdict rests on this many candidates."""
_MOST_NAMED_TOGETHER = 3
_MIN_UNKNOWN_PROBABILITY = 2 * UNKNOWN_PRIOR
_MIN_MELODY_FOR_UNKNOWN_S = 10
_MAX_SAME_SCALE_NAMES = 4


def raga_answer(
    chances: Mapping[str, float], recorded: Container[str], unknown: float, melody_s: float, top: int
) -> RagaAnswer:
    """`chances` holds raga keys, likeliest first; `recorded` holds those that have recordings."""
    merged = _one_for_each_name(chances)
    keys = list(merged)[: max(top, VERDICT_CANDIDATES)]
    candidates = [_candidate(key, merged[key], key in recorded) for key in keys]
    best, listed = candidates[0], candidates[:top]
    if best.probability >= SURE:
        return RagaAnswer(best.name, best.key, "named", listed, unknown)
    for other in candidates[:VERDICT_CANDIDATES]:
        if other.key == counterpart_of(best.key) and best.probability + other.probability >= SURE:
            return RagaAnswer(f"{best.name} / {other.name}", best.key, "named", listed, unknown)
    if melody_s >= _MIN_MELODY_FOR_UNKNOWN_S and unknown > max(_MIN_UNKNOWN_PROBABILITY, best.probability):
        return RagaAnswer(None, None, "unknown", listed, unknown)
    return RagaAnswer(None, None, "not sure", listed, unknown, _between(candidates[:VERDICT_CANDIDATES]))


def _one_for_each_name(chances: Mapping[str, float]) -> dict[str, float]:
    """A raga that both traditions call by one name counts once, under its likelier key. Likeliest first."""
    merged: dict[str, float] = {}
    for rank, (key, chance) in enumerate(chances.items()):
        if (namesake := _namesake(key)) not in merged:
            merged[key] = chance
        elif namesake and rank < 2 * VERDICT_CANDIDATES:  # so that listing more changes no probability
            merged[namesake] += chance
    return dict(sorted(merged.items(), key=lambda each: -each[1]))


def _between(candidates: list[RagaCandidate]) -> tuple[str, ...]:
    """The fewest names, among those with the first candidate's svaras, that are likely enough together."""
    listed = [each for each in candidates if each.tradition]
    alike = [each for each in listed if _svaras(each.key) == _svaras(listed[0].key)]
    for count in range(2, min(len(alike), _MOST_NAMED_TOGETHER) + 1):
        if sum(each.probability for each in alike[:count]) >= SURELY_ONE_OF:
            return tuple(each.name for each in alike[:count])
    return ()


def _candidate(key: str, probability: float, is_recorded: bool) -> RagaCandidate:
    return RagaCandidate(
        key,
        *_name_and_tradition(key),
        probability,
        "recordings" if is_recorded else "scale",
        _same_scale(key),
    )


@cache
def _name_and_tradition(key: str) -> tuple[str, str | None]:
    tradition = ragas_by_key()[key].tradition if key in ragas_by_key() else None
    return display_name(key) if tradition or key.startswith(OWN_PREFIX) else key, tradition


@cache
def counterpart_of(key: str) -> str | None:
    return ragas_by_key()[key].counterpart if key in ragas_by_key() else None


@cache
def _namesake(key: str) -> str | None:
    """Its counterpart, if that has the same name, in whatever spelling: Kirwani and Kiravani."""
    other = counterpart_of(key)
    return other if other and share_a_name(ragas_by_key()[key], ragas_by_key()[other]) else None


@cache
def _svaras(key: str) -> frozenset[int]:
    return scale_of(ragas_by_key()[key]).svaras


@cache
def _same_scale(key: str) -> tuple[str, ...]:
    if (raga := ragas_by_key().get(key)) is None:
        return ()
    others = [ragas_by_key()[raga.counterpart]] if raga.counterpart else []
    others += sorted(_by_svaras()[_svaras_up_and_down(raga)], key=lambda other: -other.prior)
    names = dict.fromkeys(other.name for other in others if other.name != raga.name)
    return tuple(names)[:_MAX_SAME_SCALE_NAMES]


@cache
def _by_svaras() -> dict[tuple[frozenset[int], ...], list[Raga]]:
    found = defaultdict(list)
    for raga in ragas():
        found[_svaras_up_and_down(raga)].append(raga)
    return found


def _svaras_up_and_down(raga: Raga) -> tuple[frozenset[int], ...]:
    return tuple(frozenset(pitch % 12 for pitch in (0, *path)) for path in (raga.ascent, raga.descent))
