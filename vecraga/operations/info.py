"""`info` and `ragas`: what a library holds, and the ragas that every library knows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pyarrow.compute as pc

from vecraga.audio.files import has_media_suffix
from vecraga.errors import AmbiguousRaga, UsageError
from vecraga.raga.catalogue import Raga, by_key, ragas
from vecraga.raga.features import scale_of
from vecraga.raga.grammar import own_svaras, own_turns, typical_phrases, vadi_and_samvadi
from vecraga.raga.names import display_name, parse_tradition, resolve, typo_hint
from vecraga.raga.svaras import format_svaras, parse_svaras
from vecraga.results import FileMessage, Overview, RagaDescription, RagaList
from vecraga.runtime.workers import choose_device
from vecraga.state.library_state import LibraryState
from vecraga.store.tables import WINDOW_KINDS

_MOST_TURNS = 5


def info(state: LibraryState) -> Overview:
    present, labels = state.present, state.all_labels()
    windows: Counter[str] = Counter()
    for kind in WINDOW_KINDS:
        counts = pc.subtract(present[f"{kind}_stop"], present[f"{kind}_start"])
        for table in present[f"{kind}_table"].drop_null().unique().to_pylist():
            windows[table] += pc.sum(counts.filter(pc.equal(present[f"{kind}_table"], table))).as_py()

    def recordings_by_name(kind: str) -> dict[str, int]:
        given = (label for label in labels if label.kind == kind and not label.is_self_label)
        pairs = sorted({(value, label.recording) for label in given for value in label.values})
        return dict(
            Counter(display_name(value) if kind == "raga" else value for value, _ in pairs).most_common()
        )

    skipped = state.files.filter(pc.is_valid(state.files["skipped_because"])).to_pylist()
    return Overview(
        library=str(state.folder),
        format=state.snapshot.manifest.format,
        recordings=len(present),
        items=pc.sum(pc.subtract(present["items_stop"], present["items_start"])).as_py() or 0,
        duration_s=pc.sum(present["duration_s"]).as_py() or 0.0,
        size_bytes=state.snapshot.manifest.size_bytes(),
        windows=dict(windows),
        ragas=recordings_by_name("raga"),
        singers=recordings_by_name("singer"),
        self_labelled=len({label.recording for label in labels if label.is_self_label}),
        tradition=state.assumed_tradition(),
        skipped=[
            FileMessage(path, row["skipped_because"])
            for row in skipped
            if has_media_suffix(path := state.current_path(row))
        ],
        device=choose_device(),
    )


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
