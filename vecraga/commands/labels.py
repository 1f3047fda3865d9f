"""`label`, `cut`, `learn` and `review`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vecraga.commands.options import End, Index, Json, Replace, Start, Tonic, Tradition, open_library
from vecraga.commands.output import (
    label_text,
    percent,
    report_problems,
    show,
    show_json,
    show_table,
    span_text,
    tell,
)
from vecraga.errors import UsageError
from vecraga.notation import parse_time_s

if TYPE_CHECKING:
    from vecraga.results import KindReport, LabelReport, ReviewEntry, RoundReport

_NAMES_SHOWN = 5

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")]


def label(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET...", help="Files, folders, or group:N."),
    ] = None,
    raga: Annotated[
        str | None, typer.Option(metavar="R", help="In any usual spelling, or a name of your own.")
    ] = None,
    tradition: Tradition = None,
    singer: Annotated[list[str] | None, typer.Option(metavar="S", help="Repeat it for a duet.")] = None,
    tonic: Tonic = None,
    content: Annotated[
        str | None, typer.Option(metavar="C", help="vocal, instrumental, speech or silence.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A field: title, composer, tala, date or any other."
        ),
    ] = None,
    start_s: Start = None,
    end_s: End = None,
    item: Annotated[
        int | None, typer.Option(metavar="N", help="The item with this number in `list`.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the labels away.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="With --clear: only raga, singer, title, item...")
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="SHEET", help="Import a sheet, song list, cue sheet or Audacity labels."
        ),
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a singer or raga.")
    ] = None,
    copy_from: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Copy the labels of this file, or of recording:ID.")
    ] = None,
    replace: Replace = False,
    dry_run: DryRun = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Name the raga, singer, tonic, content or fields of files, items, spans or a discovered group."""

    names: dict[str, Any] = {
        "raga": raga,
        "singer": singer,
        "tonic": tonic,
        "content": content,
        "tradition": tradition,
        "fields": dict(map(_field, fields)) if fields else None,
    }
    given = {name: value for name, value in names.items() if value is not None}
    where: dict[str, Any] = {"start_s": start_s, "end_s": end_s, "item": item}
    is_part, list_for = any(value is not None for value in where.values()), None
    if sheet and targets and len(targets) == 1:
        list_for, targets = targets[0], None
    about_targets = targets or clear or copy_from or is_part or given.keys() - {"tradition"}
    if sum(map(bool, (about_targets, sheet, rename))) != 1 or (about_targets and not targets):
        raise UsageError(
            "Use one of: label TARGET... with labels, label [FILE] --from SHEET, label --rename OLD NEW."
        )
    if (clear and given) or (only and not clear):
        raise UsageError(
            "To clear one kind of label, write: --clear --only raga. A new label needs no --clear."
        )
    if copy_from and (given or clear or is_part):
        raise UsageError("--copy-from takes only targets: it copies all the labels, with their own times.")
    library = open_library(index)
    if sheet:
        report = library.label_from(
            sheet, target=list_for, tradition=tradition, replace=replace, dry_run=dry_run
        )
    elif rename:
        report = library.rename(*rename, tradition=tradition, dry_run=dry_run)
    elif copy_from:
        report = library.copy_labels(copy_from, targets or [], replace=replace, dry_run=dry_run)
    elif clear:
        kinds: dict[str, Any] = {"kinds": only} if only else {}
        report = library.clear_labels(targets or [], **kinds, **where, dry_run=dry_run)
    else:
        report = library.label(targets or [], **given, **where, replace=replace, dry_run=dry_run)
    _show_report(report, dry_run=dry_run, as_json=as_json)


def _field(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"Write a field as NAME=VALUE, such as --set 'title={text}'.")
    return name, value


def _show_report(report: LabelReport, *, dry_run: bool, as_json: bool) -> None:
    tell(*report.notes)
    if as_json:
        show_json(report)
    else:
        show(f"{'Dry run, nothing changed' if dry_run else 'Done'}: {report.summary}")
    report_problems(report.problems)


def cut(
    file: Annotated[str, typer.Argument(metavar="FILE")],
    at_s: Annotated[
        list[float] | None,
        typer.Option("--at", parser=parse_time_s, metavar="T", help="Split here, such as 3:43."),
    ] = None,
    join_s: Annotated[
        list[float] | None,
        typer.Option("--join", parser=parse_time_s, metavar="T", help="Take away the cut here."),
    ] = None,
    dry_run: DryRun = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Split and join a recording's items. Both together move a cut, and its labels follow."""

    report = open_library(index).cut(file, at_s=at_s or (), join_s=join_s or (), dry_run=dry_run)
    _show_report(report, dry_run=dry_run, as_json=as_json)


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
                show(f"    {shlex.join(['vecraga', 'label', '--rename', other, kept])}")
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
