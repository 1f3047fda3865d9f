"""`learn` and `review`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import label_text, show, show_json, show_table, tell
from vecraga.notation import percent, span_text

if TYPE_CHECKING:
    from vecraga.results import KindReport, ReviewEntry, RoundReport

_NAMES_SHOWN = 5


def learn(
    rounds: Annotated[int, typer.Option(metavar="N", help="At most this many.")] = 3,
    of: Annotated[str | None, typer.Option(metavar="KIND", help="Only content, singer or raga.")] = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Spread your labels to the unlabelled audio that surely shares them. `undo` takes it back."""

    library = open_library(index)
    report = library.learn(rounds=rounds, of=of, progress=lambda kind: tell(f"Learning: {kind}"))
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


def review(
    of: Annotated[str | None, typer.Option(metavar="KIND", help="Only raga, or only singer.")] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Entries for each kind.")] = 10,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """List what to label next, and the labels that look wrong."""

    found = open_library(index).review(of=of, top=top)
    if as_json:
        show_json(found)
        return
    show("Label next" if found.to_label else "Nothing is left to label.", bold=True)
    for entry in found.to_label:
        _show_entry(entry)
    show()
    is_doubt = found.doubtful or found.doubtful_names
    show("Labels that look wrong" if is_doubt else "No label looks wrong.", bold=True)
    for doubt in found.doubtful_names:
        kept, *others = doubt.names
        if others:
            show(f"  {'; '.join(doubt.names)}: these sound like one singer. If they are:")
            for other in others:
                show(f"    {shlex.join(['vecraga', 'label', '--rename', other, kept, '--only', 'singer'])}")
        else:
            show(f"  {kept}: these recordings sound like several singers. Is it a composer's name?")
    for entry in found.doubtful:
        _show_entry(entry)


def _show_entry(entry: ReviewEntry) -> None:

    part = (
        "" if entry.start_s is None or entry.end_s is None else f", {span_text(entry.start_s, entry.end_s)}"
    )
    facts = [f"Listen to {span_text(entry.listen_start_s, entry.listen_end_s)}."]
    if entry.label:
        facts.append(f"Labelled {label_text(entry.label)}.")
    if entry.suggestions:
        facts.append(f"Perhaps {', '.join(f'{s.name} {percent(s.probability)}' for s in entry.suggestions)}.")
    show(f"  {entry.kind.capitalize()} of {entry.path}{part}")
    show(f"    {' '.join(facts)}")
    show(f"    {entry.reason}")
