"""`transcribe`."""

from pathlib import Path
from typing import Annotated

import typer

from vecraga.commands.options import AssumedTradition, Device, End, Index, Json, Start, Tonic, open_library
from vecraga.commands.output import show, show_json, show_table, tell
from vecraga.errors import UsageError
from vecraga.notation import span_text, tonic_text


def transcribe(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Audio, or a pitch track.", readable=False)],
    start_s: Start = None,
    end_s: End = None,
    tonic: Tonic = None,
    raga: Annotated[
        str | None, typer.Option(metavar="NAME", help="Favour this raga's svaras, and use its spelling.")
    ] = None,
    tradition: AssumedTradition = None,
    audacity: Annotated[bool, typer.Option("--audacity", help="Print Audacity labels, one a svara.")] = False,
    device: Device = "auto",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Write down the svaras sung, phrase by phrase."""

    if audacity and as_json:
        raise UsageError("Give either --audacity or --json.")
    result = open_library(index, must_exist=False).transcribe(
        file, start_s=start_s, end_s=end_s, tonic=tonic, raga=raga, tradition=tradition, device=device
    )
    if not result.notes:
        tell("No melody." if result.tonic_hz else "No melody with a tonic. If you know it, give --tonic.")
    if as_json:
        show_json(result)
    elif audacity:
        print(result.audacity_labels(), end="")
    elif result.notes:
        show(f"{result.path}  (Sa is {tonic_text(result.tonic_hz)})", bold=True)
        rows = [
            (span_text(phrase[0].start_s, phrase[-1].end_s), " ".join(note.svara for note in phrase))
            for phrase in result.phrases()
        ]
        show_table(rows, indent="  ")
