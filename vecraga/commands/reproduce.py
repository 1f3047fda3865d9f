"""`reproduce`."""

from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Device, Index, Json, open_library
from vecraga.commands.output import show, show_json, show_table, tell
from vecraga.errors import UsageError

if TYPE_CHECKING:
    from vecraga.results import ScoreTable


def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help="discovery or thesis.")],
    novel: Annotated[
        list[str] | None, typer.Option(metavar="RAGAS", help="The ragas to discover, with commas between.")
    ] = None,
    known: Annotated[
        list[str] | None, typer.Option(metavar="RAGAS", help="Those to train on. Default: all the others.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="cnn-lstm (the paper's), or contour, which needs no audio."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="As for train.")] = None,
    width: Annotated[float | None, typer.Option(metavar="W", help="As for train.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Of the encoder and the clustering.")] = None,
    device: Device = "auto",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Run a paper's experiment on your labels, and print its tables beside vecraga's default."""

    if paper not in ("discovery", "thesis"):
        raise UsageError(f"There is no paper {paper!r}: choose from discovery, thesis.")
    if paper == "discovery":
        result = open_library(index).reproduce_discovery(
            _names(novel),
            known=_names(known),
            model=model or "cnn-lstm",
            epochs=epochs,
            width=width,
            seed=seed or 0,
            device=device,
            on_progress=tell,
        )
    elif any(each is not None for each in (novel, known, model, epochs, width, seed)) or device != "auto":
        raise UsageError(
            "`reproduce thesis` takes only --index and --json. The other options are for discovery."
        )
    else:
        result = open_library(index).reproduce_thesis(on_progress=tell)
    if as_json:
        show_json(result)
    else:
        for table in result.tables:
            _show_table(table)
    tell(*result.notes)


def _names(lists: list[str] | None) -> list[str]:
    return [name.strip() for typed in lists or [] for name in typed.split(",") if name.strip()]


def _show_table(table: ScoreTable) -> None:
    show(table.title, bold=True)
    rows = [[name, *map(_figure_text, figures)] for name, figures in table.rows.items()]
    show_table(rows, header=["", *table.columns], indent="  ")
    show()


def _figure_text(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.2f}" if isinstance(figure, float) else str(figure)
