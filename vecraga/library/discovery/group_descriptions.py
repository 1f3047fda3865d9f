"""What a discovered group is like: its nearest name, its svaras and its most typical passages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from vecraga.learning.raga_naming import RagaAnswer, RagaCandidate
from vecraga.learning.singer_naming import SingerAnswer, SingerCandidate
from vecraga.library.core.reading import melody, timeline
from vecraga.library.core.records import Windows
from vecraga.library.core.references import corrections_for
from vecraga.library.discovery.group_candidates import Candidate, Candidates
from vecraga.networks.vectors import unit
from vecraga.raga.catalogue import TRADITIONS, by_key
from vecraga.raga.contour import cut
from vecraga.raga.svaras import svara_names, svara_shares

_VOTERS = 24
CANDIDATES_PER_VOTER = 5
_TYPICAL_ITEMS = 3
_KNOWN_FROM = 0.4
"""A group looks new while its members give the nearest and its kin less probability than this."""
_LEAST_SVARA_SHARE = 0.03


def describe_groups(source: Candidates, groups: Sequence[Sequence[Candidate]]) -> list[dict[str, Any]]:
    """A description of each group, ready to be stored as JSON. Members come most typical first."""
    voters = [members[:: -(-len(members) // _VOTERS)] for members in groups]
    answers = iter(source.answers([each for some in voters for each in some], top=CANDIDATES_PER_VOTER))
    typical = [members[:_TYPICAL_ITEMS] for members in groups]
    heard = [each for some in typical for each in some]
    windows = iter(source.windows(heard))
    shares = iter(_svara_shares(source, heard) if source.kind == "raga" else [])
    descriptions = []
    for voting, examples in zip(voters, typical, strict=True):
        nearest = nearest_name([next(answers) for _ in voting])
        svaras = []
        if source.kind == "raga":
            names = _svara_names(nearest["nearest_key"], source.tradition_of(examples[0]))
            means = np.mean([next(shares) for _ in examples], axis=0).tolist()
            svaras = [pair for pair in zip(names, means, strict=True) if pair[1] >= _LEAST_SVARA_SHARE]
        middle = unit(np.sum([vector for vector in source.vectors(voting) if vector is not None], axis=0))
        passages = [_best_passage(each, next(windows), middle) for each in examples]
        descriptions.append(nearest | {"svaras": svaras, "typical": passages})
    return descriptions


def nearest_name(answers: Sequence[RagaAnswer | SingerAnswer]) -> dict[str, Any]:
    """The name that the members' answers favour, and whether the group looks new all the same."""
    candidates = [each for answer in answers for each in answer.candidates]
    if not candidates:
        return {"nearest": None, "nearest_key": None, "probability": None, "new": True}
    totals: dict[str, float] = defaultdict(float)
    for each in candidates:
        totals[_identity(each)] += each.probability
    best = max(candidates, key=lambda each: totals[_identity(each)])
    support = sum(each.probability for each in candidates if _are_kin(each, best))
    return {
        "nearest": best.name,
        "nearest_key": best.key if isinstance(best, RagaCandidate) else None,
        "probability": totals[_identity(best)] / len(answers),
        "new": support / len(answers) < _KNOWN_FROM,
    }


def _identity(candidate: RagaCandidate | SingerCandidate) -> str:
    return candidate.key if isinstance(candidate, RagaCandidate) else candidate.name


def _are_kin(one: RagaCandidate | SingerCandidate, other: RagaCandidate | SingerCandidate) -> bool:
    """Doubt between a raga and its counterpart, or another of its scale, is no sign of a new raga."""
    if not (
        isinstance(one, RagaCandidate)
        and isinstance(other, RagaCandidate)
        and one.tradition
        and other.tradition
    ):
        return _identity(one) == _identity(other)
    first, second = by_key(one.key), by_key(other.key)
    return first.counterpart == second.key or all(
        {step % 12 for step in ours} == {step % 12 for step in theirs}
        for ours, theirs in ((first.ascent, second.ascent), (first.descent, second.descent))
    )


def _best_passage(candidate: Candidate, windows: Windows, middle: np.ndarray) -> dict[str, Any]:
    spans, vectors = windows
    if not len(spans):  # an item can be shorter than the windows that cross it
        spans, vectors = np.array([candidate.item.span]), np.array([candidate.item.vector])
    cosines = vectors @ middle
    start_s, end_s = spans[cosines.argmax()].tolist()
    similarity = min(float(cosines.max()), 1.0)
    return {"start_s": start_s, "end_s": end_s, "recording": candidate.recording.id, "similarity": similarity}


def _svara_shares(source: Candidates, candidates: Sequence[Candidate]) -> list[np.ndarray]:
    corrections = corrections_for(source.contents, {each.recording.id for each in candidates})
    shares = []
    for each in candidates:
        assert each.item.tonic_hz is not None
        heard = source.contents.heard(each.recording)
        cents = melody(heard, timeline(heard, corrections(each.recording.id)))
        shares.append(svara_shares(cut(cents, each.item.span), each.item.tonic_hz))
    return shares


def _svara_names(nearest_key: str | None, tradition: str | None) -> tuple[str, ...]:
    if nearest_key and nearest_key.partition("/")[0] in TRADITIONS:
        return by_key(nearest_key).svara_names
    return svara_names(tradition)
