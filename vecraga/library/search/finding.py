"""`find`: every place where a phrase occurs, in any key. Changes nothing."""

from pathlib import Path

from vecraga.audio.times import format_time
from vecraga.errors import UsageError
from vecraga.library.core.folder import LibraryFolder, PathLike
from vecraga.library.core.targets import Targets
from vecraga.library.search.phrase_search import PhraseMatch, search_phrase
from vecraga.library.search.querying import check_top
from vecraga.library.search.subjects import asked_span, load_heard_span
from vecraga.raga import contour
from vecraga.raga.phrase_line import sung_phrase, typed_phrase
from vecraga.raga.svaras import parse_svaras

SHORTEST_S, LONGEST_S = 0.5, 30
FEWEST_SVARAS, MOST_SVARAS = 3, 64


def find(
    library: LibraryFolder,
    path: PathLike | None = None,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    svaras: str | None = None,
    top: int = 10,
    within: PathLike | None = None,
    device: str = "auto",
) -> list[PhraseMatch]:
    """Where the phrase in a file, or in a span of it, or typed as `svaras`, occurs: the best match first.

    `within` is a recording or a folder to search alone. A clip with no melody has no match.
    """
    check_top(top)
    if (path is None) == (svaras is None):
        raise UsageError(
            "Give either a file that holds the phrase, or its svaras, such as --svaras 'S R G P'."
        )
    contents = library.contents()
    ids = None if within is None else Targets(contents).find(Path(within))
    if path is None:
        if (start_s, end_s) != (None, None):
            raise UsageError("A start and an end belong to a file; typed svaras have none.")
        semitones = parse_svaras(svaras or "")
        if not FEWEST_SVARAS <= len(semitones) <= MOST_SVARAS:
            raise UsageError(f"A phrase has from {FEWEST_SVARAS} to {MOST_SVARAS} svaras.")
        return search_phrase(contents, typed_phrase(semitones), top=top, within=ids)

    asked = asked_span(start_s, end_s)
    if asked.duration_s < SHORTEST_S:
        raise UsageError(f"A phrase lasts at least {SHORTEST_S} s.")
    recording, heard, span = load_heard_span(contents, Path(path), asked, context_s=0, device=device)
    if contour.voiced_s(heard.arrays["cents"], span) < SHORTEST_S / 2:
        return []
    phrase = sung_phrase(contour.cut(heard.arrays["cents"], span))
    if phrase.duration_s and phrase.duration_s > LONGEST_S + contour.HOP_S * 4:
        raise UsageError(
            f"{path} has {format_time(phrase.duration_s)} of melody there, and a phrase lasts at most "
            f"{LONGEST_S} s. Mark it with --start and --end, or use `vecraga query` for similar passages."
        )
    source = (recording.id, span) if recording else None
    return search_phrase(contents, phrase, top=top, within=ids, source=source)
