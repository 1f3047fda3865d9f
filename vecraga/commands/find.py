from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Device, End, Index, Json, Start, open_library
from vecraga.commands.output import show_json, show_table, tell

if TYPE_CHECKING:
    from vecraga.library.search.phrase_search import PhraseMatch


def run(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Holds the phrase.", readable=False)
    ] = None,
    start_s: Start = None,
    end_s: End = None,
    svaras: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The phrase typed: 'S R g m P' or 'S R2 G2 M1 P'.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Matches to list.")] = 10,
    within: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Search only this recording or folder.", readable=False),
    ] = None,
    device: Device = "auto",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Find where a phrase is sung or played, in any key."""
    from vecraga.library.search.finding import find

    library = open_library(index)
    matches = find(
        library, file, start_s=start_s, end_s=end_s, svaras=svaras, top=top, within=within, device=device
    )
    if not matches:
        tell("No match.")
    elif as_json:
        for match in matches:
            show_json(match)
    else:
        header = ("Similarity", "Time", *(() if svaras else ("Semitones", "Tempo")), "Path")
        show_table(map(_row, matches), header=header)


def _row(match: PhraseMatch) -> tuple[str, ...]:
    from vecraga.commands.wording import span_text

    semitones = round(match.shift_cents / 100, 1) + 0.0  # never -0.0
    sung = (f"{semitones:+.1f}", f"{match.tempo:.2f}x") if match.tempo else ()
    return f"{match.similarity:.2f}", span_text(match.start_s, match.end_s), *sung, match.path
