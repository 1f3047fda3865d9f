"""`ragas`: the ragas that every library knows, by name or by svaras, and how two differ."""

from collections.abc import Sequence
from dataclasses import replace

from vecraga.errors import AmbiguousRaga, UsageError
from vecraga.raga.catalogue import Raga, by_key, ragas
from vecraga.raga.features import scale_of
from vecraga.raga.grammar import own_svaras, own_turns, typical_phrases, vadi_and_samvadi
from vecraga.raga.names import parse_tradition, resolve, typo_hint
from vecraga.raga.svaras import format_svaras, parse_svaras
from vecraga.results import RagaDescription, RagaList

_MOST_TURNS = 5


def list_ragas(names: Sequence[str], svaras: str | None, tradition: str | None) -> RagaList:
    wanted = parse_tradition(tradition) if tradition else None
    listed = [raga for raga in ragas() if wanted in (None, raga.tradition)]
    if names and svaras is not None:
        raise UsageError("Give either names or svaras.")
    if names:
        found = _named(names, wanted)
    else:
        found = RagaList(listed) if svaras is None else _with_svaras(listed, parse_svaras(svaras))
    others = found.ragas[::-1] if found.is_comparison else [None] * len(found.ragas)
    return replace(found, descriptions=list(map(_description, found.ragas, others, strict=True)))


def _named(words: Sequence[str], tradition: str | None) -> RagaList:
    """One raga, or else two: a name may be typed as several words."""
    name = " ".join(words)
    # The whole is tried first, so that "Yaman Kalyan" is one raga.
    whole = _meant(name, tradition)
    if whole.ragas:
        return whole
    for cut in range(1, len(words)):
        first, second = (_meant(" ".join(part), tradition).ragas for part in (words[:cut], words[cut:]))
        pairs = [[one, other] for one in first for other in second]
        # A name that both traditions have is taken from the other raga's.
        if pairs := [pair for pair in pairs if pair[0].tradition == pair[1].tradition] or pairs:
            if len(pairs) > 1:
                raise UsageError("Both traditions have such ragas. Add --tradition.")
            return RagaList(pairs[0], is_comparison=True)
    return whole


def _meant(name: str, tradition: str | None) -> RagaList:
    try:
        if raga := resolve(name, tradition):
            return RagaList([raga])
    except AmbiguousRaga as ambiguous:
        return RagaList(list(map(by_key, ambiguous.keys)), str(ambiguous))
    hint = f" Did you mean {near}?" if (near := typo_hint(name)) else ""
    return RagaList([], f"{name!r} is not in the catalogue; as a label, it would be your own raga.{hint}")


def _with_svaras(listed: Sequence[Raga], semitones: Sequence[int]) -> RagaList:
    """The commonest first. If no raga has just these svaras, those that differ least."""
    asked = {0, *(each % 12 for each in semitones)}
    # A raga that lacks a svara that was heard fits worse than one with a svara that was not.
    misfits = {raga: (len(asked - (own := scale_of(raga).svaras)), len(own - asked)) for raga in listed}
    least = min(misfits.values())
    note = None if least == (0, 0) else "No raga in the catalogue has just these svaras. These come nearest."
    return RagaList(
        sorted((raga for raga in listed if misfits[raga] == least), key=lambda raga: -raga.prior), note
    )


def _description(raga: Raga, other: Raga | None) -> RagaDescription:
    names = raga.svara_names
    vadi, samvadi = [names[svara] for svara in vadi_and_samvadi(raga)] or (None, None)
    return RagaDescription(
        [
            " ".join(format_svaras((note.pitch,), names) + note.mark for note in phrase)
            for phrase in typical_phrases(raga)
        ],
        vadi,
        samvadi,
        [names[svara] for svara in own_svaras(raga, other)] if other else [],
        [format_svaras(turn, names) for turn in own_turns(raga, other)[:_MOST_TURNS]] if other else [],
    )
