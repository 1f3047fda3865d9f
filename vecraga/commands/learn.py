from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import show, show_json, show_table, tell

if TYPE_CHECKING:
    from vecraga.library.rounds.self_labelling import KindReport, RoundReport

_NAMES_SHOWN = 5


def run(
    rounds: Annotated[int, typer.Option(metavar="N", help="At most this many.")] = 3,
    of: Annotated[str | None, typer.Option(metavar="KIND", help="Only content, singer or raga.")] = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Spread your labels to the unlabelled audio that surely shares them. `undo` takes it back."""
    from vecraga.library.rounds.self_labelling import learn

    library = open_library(index)
    report = learn(library, rounds=rounds, of=of, progress=lambda kind: tell(f"Learning: {kind}"))
    if as_json:
        show_json(report)
        return
    for kind in report.kinds:
        _show_kind(kind)
    show(report.summary.capitalize() + ".")
    if report.self_labels:
        tell("`vecraga list` marks them, and `vecraga undo` takes them back.")
    tell("`vecraga review` shows which labels would teach the most.")


def _show_kind(kind: KindReport) -> None:
    held_out = f" (accuracy on {kind.held_out} held-out recordings)" if kind.held_out else ""
    show(kind.kind.capitalize() + held_out, bold=True)
    rows = [(0, None, _accuracy(kind.accuracy_before), None)] if kind.held_out else []
    added = [(each.round, each.added, _accuracy(each.accuracy), _names(each)) for each in kind.rounds]
    if rows or added:
        show_table([*rows, *added], header=("Round", "Added", "Accuracy", "Names"), indent="  ")
    for note in kind.notes:
        show(f"  {note}")
    show()


def _accuracy(share: float | None) -> str:
    return "not measured" if share is None else f"{share:.1%}"


def _names(done: RoundReport) -> str:
    if not done.kept:
        return "not kept: it did not help"
    counts = [f"{name} {count}" for name, count in done.by_name.items()]
    more = f", and {len(counts) - _NAMES_SHOWN} more" if len(counts) > _NAMES_SHOWN else ""
    return ", ".join(counts[:_NAMES_SHOWN]) + more
