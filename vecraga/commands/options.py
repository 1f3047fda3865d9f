"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.output import tell
from vecraga.notation import parse_time_s

if TYPE_CHECKING:
    from vecraga.library import Library

Index = Annotated[
    Path | None,
    typer.Option("--index", metavar="DIR", help="The library. Default: $VECRAGA_INDEX, else ./indexes."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one value a line.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
Start = Annotated[
    float | None, typer.Option("--start", parser=parse_time_s, metavar="T", help="Such as 83 or 1:23.")
]
End = Annotated[
    float | None, typer.Option("--end", parser=parse_time_s, metavar="T", help="Such as 113 or 1:53.")
]
Tonic = Annotated[
    str | None, typer.Option("--tonic", metavar="T", help="Sa, as a note (C#3) or in Hz (146.8).")
]
Tradition = Annotated[str | None, typer.Option("--tradition", metavar="T", help="carnatic or hindustani.")]
AssumedTradition = Annotated[
    str | None,
    typer.Option("--tradition", metavar="T", help="carnatic, hindustani or any. Default: the library's."),
]
GroupBy = Annotated[
    str | None,
    typer.Option("--group-by", metavar="COLUMN", help="Keep these in one fold too: singer, album, folder..."),
]
Method = Annotated[
    str, typer.Option(metavar="M", help="How to group: kmeans, threshold, hdbscan, umap or tsne.")
]
Space = Annotated[
    str,
    typer.Option(metavar="S", help="Where to group: neighbours, plain, or an encoder's: paper, improved."),
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Replace labels of a higher rank too, and win conflicts.")
]
Device = Annotated[str, typer.Option("--device", metavar="D", help="auto, cpu or cuda.")]


def open_library(index: Path | None, *, must_exist: bool = True) -> Library:
    """If it must exist, also says which one it is."""
    from vecraga.library import Library

    library = Library(index, on_update=tell)
    if must_exist:
        tell(f"Library: {library.require()}")
    return library
