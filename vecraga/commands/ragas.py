from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Index, Json, Tradition
from vecraga.commands.output import show, show_json, show_table, tell

if TYPE_CHECKING:
    from vecraga.raga.catalogue import Raga


def run(
    name: Annotated[list[str] | None, typer.Argument(metavar="[NAME]", help="In any usual spelling.")] = None,
    tradition: Tradition = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Show the catalogue of ragas, or one raga. The catalogue is the same for every library."""
    from vecraga.raga.catalogue import ragas
    from vecraga.raga.names import parse_tradition

    wanted = parse_tradition(tradition) if tradition else None
    found = (
        _named(" ".join(name), wanted)
        if name
        else [raga for raga in ragas() if wanted in (None, raga.tradition)]
    )
    if as_json:
        for raga in found:
            show_json(vars(raga) | {"ascent_svaras": _svaras(raga)[0], "descent_svaras": _svaras(raga)[1]})
    elif name:
        for raga in found:
            _show_raga(raga)
    else:
        rows = [(raga.name, raga.tradition, raga.parent, " / ".join(_svaras(raga))) for raga in found]
        show_table(rows, header=("Raga", "Tradition", "Parent", "Ascent / descent"))
        tell(f"{len(found)} ragas")


def _named(name: str, tradition: str | None) -> list[Raga]:
    from vecraga.raga.names import AmbiguousRaga, resolve, typo_hint

    try:
        raga = resolve(name, tradition)
    except AmbiguousRaga as ambiguous:
        tell(str(ambiguous))
        return ambiguous.candidates
    if raga:
        return [raga]
    hint = f" Did you mean {near}?" if (near := typo_hint(name)) else ""
    tell(f"{name!r} is not in the catalogue; as a label, it would be your own raga.{hint}")
    return []


def _svaras(raga: Raga) -> tuple[str, str]:
    from vecraga.raga.svaras import format_svaras

    return format_svaras(raga.ascent, raga.svara_names), format_svaras(raga.descent, raga.svara_names)


def _show_raga(raga: Raga) -> None:
    from vecraga.raga.catalogue import by_key

    ascent, descent = _svaras(raga)
    other = by_key(raga.counterpart) if raga.counterpart else None
    rows = {
        "Ascent": ascent,
        "Descent": descent,
        "Parent": f"{raga.parent} (melakarta {raga.melakarta})" if raga.melakarta else raga.parent,
        "Performed": raga.performed,
        "Counterpart": other and f"{other.name} ({other.tradition})",
        "Also written": ", ".join(raga.spellings),
    }
    show(f"{raga.name} ({raga.tradition})", bold=True)
    show_table([row for row in rows.items() if row[1]], indent="  ")
