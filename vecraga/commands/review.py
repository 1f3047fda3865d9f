from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import show, show_json

if TYPE_CHECKING:
    from vecraga.library.rounds.reviewing import ReviewEntry


def run(
    of: Annotated[str | None, typer.Option(metavar="KIND", help="Only raga, or only singer.")] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Entries for each kind.")] = 10,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """List what to label next, and the labels that look wrong."""
    from vecraga.library.rounds.reviewing import review

    found = review(open_library(index), of=of, top=top)
    if as_json:
        show_json(found)
        return
    show("Label next" if found.to_label else "Nothing is left to label.", bold=True)
    for entry in found.to_label:
        _show_entry(entry)
    show()
    show("Labels that look wrong" if found.doubtful else "No label looks wrong.", bold=True)
    for entry in found.doubtful:
        _show_entry(entry)


def _show_entry(entry: ReviewEntry) -> None:
    from vecraga.commands.wording import label_text, percent, span_text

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
