"""`label` and `cut`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vecraga.commands.options import End, Index, Json, Replace, Start, Tonic, Tradition, open_library
from vecraga.commands.output import report_problems, show, show_json, tell
from vecraga.errors import UsageError
from vecraga.notation import parse_time_s

if TYPE_CHECKING:
    from vecraga.results import LabelReport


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
        list[str] | None,
        typer.Option(metavar="KIND", help="With --clear or --rename: only raga, singer, title..."),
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
    if (clear and given) or (only and not (clear or rename)):
        raise UsageError(
            "To clear one kind of label, write: --clear --only raga. A new label needs no --clear."
        )
    if copy_from and (given or clear or is_part):
        raise UsageError("--copy-from takes only targets: it copies all the labels, with their own times.")
    if rename and only and only[1:]:
        raise UsageError("Rename one kind at a time: --only singer, or --only raga.")
    library = open_library(index)
    if sheet:
        report = library.label_from(
            sheet, target=list_for, tradition=tradition, replace=replace, dry_run=dry_run
        )
    elif rename:
        report = library.rename(*rename, kind=only[0] if only else None, tradition=tradition, dry_run=dry_run)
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
    tell(*report.notes, *report.listing)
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
