"""`ragas`."""

from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Index, Json, Tradition, open_library
from vecraga.commands.output import show, show_json, show_table, tell

if TYPE_CHECKING:
    from vecraga.results import Raga, RagaDescription


def ragas(
    name: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME [OTHER]]", help="In any usual spelling.")
    ] = None,
    svaras: Annotated[
        str | None, typer.Option(metavar="TEXT", help="List the ragas of these svaras: 'S R G P D'.")
    ] = None,
    tradition: Tradition = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Show the catalogue of ragas, one raga, or how two differ. It is the same for every library."""

    library = open_library(index, must_exist=False)
    found = library.ragas(*name or (), svaras=svaras, tradition=tradition)
    if found.note:
        tell(found.note)
    if as_json:
        for raga, about in zip(found.ragas, found.descriptions, strict=True):
            scale = {"ascent_svaras": raga.ascent_svaras, "descent_svaras": raga.descent_svaras}
            show_json(vars(raga) | scale | vars(about))
    elif name:
        for raga, about in zip(found.ragas, found.descriptions, strict=True):
            _show_raga(raga, about, library.ragas(raga.counterpart).ragas[0] if raga.counterpart else None)
        if found.is_comparison and not any(about.own_svaras for about in found.descriptions):
            show("They have the same svaras.")
    else:
        rows = [
            (each.name, each.tradition, each.parent, f"{each.ascent_svaras} / {each.descent_svaras}")
            for each in found.ragas
        ]
        show_table(rows, header=("Raga", "Tradition", "Parent", "Ascent / descent"))
        tell(f"{len(rows)} ragas")


def _show_raga(raga: Raga, about: RagaDescription, other: Raga | None) -> None:
    rows = {
        "Ascent": raga.ascent_svaras,
        "Descent": raga.descent_svaras,
        "Phrases": "  |  ".join(about.phrases),
        "Vadi, samvadi": about.vadi and f"{about.vadi}, {about.samvadi}",
        "Only it has": " ".join(about.own_svaras),
        "Listen for": "  |  ".join(about.own_turns),
        "Parent": f"{raga.parent} (melakarta {raga.melakarta})" if raga.melakarta else raga.parent,
        "Performed": raga.performed,
        "Counterpart": other and f"{other.name} ({other.tradition})",
        "Also written": ", ".join(raga.spellings),
    }
    show(f"{raga.name} ({raga.tradition})", bold=True)
    show_table([row for row in rows.items() if row[1]], indent="  ")
