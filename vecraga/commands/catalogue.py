"""`list`, `info` and `export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vecraga.commands.options import Index, Json, Tradition, open_library
from vecraga.commands.output import label_text, report_problems, show, show_json, show_table, tell
from vecraga.commands.renditions import show_duplicates
from vecraga.notation import format_time, percent, span_text, tonic_text

if TYPE_CHECKING:
    from vecraga.results import Entry, ListedItem, Prediction, ShownLabel

_NAMES_SHOWN = 12

OnlyRaga = Annotated[
    str | None, typer.Option("--raga", metavar="R", help="Only items labelled, or else predicted, so.")
]
OnlySinger = Annotated[
    str | None, typer.Option("--singer", metavar="S", help="The same. Part of a name is enough.")
]
Search = Annotated[
    str | None, typer.Option("--search", metavar="WORDS", help="Each in a path, tag, label or field.")
]


def list_items(
    raga: OnlyRaga = None,
    singer: OnlySinger = None,
    tradition: Tradition = None,
    labelled: Annotated[
        bool | None, typer.Option("--labelled/--unlabelled", help="With or without a raga or singer label.")
    ] = None,
    search: Search = None,
    duplicates: Annotated[
        bool, typer.Option("--duplicates", help="List copies and excerpts instead.")
    ] = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """List items with their labels and fields, and their predicted raga, singer and tonic."""

    library = open_library(index)
    filters: dict[str, Any] = {
        "raga": raga,
        "singer": singer,
        "tradition": tradition,
        "labelled": labelled,
        "search": search,
    }
    if duplicates:
        show_duplicates(library.duplicates(**filters), as_json=as_json)
        return
    entries = library.list(**filters) if as_json else library.list_items(**filters)[1]
    if as_json:
        for entry in entries:
            show_json(entry)
    elif entries:
        _show_items(entries)
    items = [item for entry in entries for item in entry.items]
    guesses = sum(item.match == "guess" for item in items)
    tell(
        f"{len(items)} item(s) in {len({entry.recording for entry in entries})} recording(s)"
        + (f"; {guesses} only guessed" if guesses else "")
    )
    if not entries and (raga or singer):
        tell("`vecraga info` lists the names that are labelled, and `vecraga ragas` the catalogue.")


def _show_items(entries: list[Entry]) -> None:
    """Without the columns that no item fills."""
    rows = [_row(entry, item) for entry in entries for item in entry.items]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    show_table([[row[name] for name in header] for row in rows], header=header)


def _row(entry: Entry, item: ListedItem) -> dict[str, str | None]:

    def labels(kind: str) -> str:
        own = (each for each in entry.labels if each.kind == kind and item.has(each))
        return ", ".join(dict.fromkeys(map(placed, own)))

    def placed(label: ShownLabel) -> str:
        return label_text(label) + ("" if item.is_covered_by(label) else f" [{span_text(*label.span)}]")

    def predicted(prediction: Prediction) -> str:
        if prediction.verdict not in ("named", "not sure") or prediction.probability is None:
            return "-"
        return f"{prediction.name or f'{prediction.likeliest}?'} {percent(prediction.probability)}"

    fields = (each for each in entry.metadata_spans if item.has(each))
    return {
        "Match": item.match,
        "No": str(item.number),
        "Time": span_text(*item.span),
        "Title": item.title,
        "Raga": labels("raga"),
        "Singer": labels("singer"),
        "Predicted raga": predicted(item.predicted_raga),
        "Predicted singer": predicted(item.predicted_singer),
        "Tonic": f"{tonic_text(item.tonic_hz)} {percent(item.tonic_probability)}" if item.tonic_hz else "-",
        "Fields": "; ".join(
            f"{each.kind}: {placed(each)}"
            for each in fields
            if each.value != item.title or not item.is_covered_by(each)
        ),
        "Path": entry.path,
    }


def info(index: Index = None, as_json: Json = False) -> None:
    """Show what the library holds."""

    found = open_library(index).info()
    if as_json:
        show_json(found)
        return
    rows = [
        (
            "Recordings",
            f"{found.recordings}, with {found.items} items; {format_time(found.duration_s)} of audio",
        ),
        ("Ragas", _counts(found.ragas)),
        ("Singers", _counts(found.singers)),
        ("Self-labelled", f"{found.self_labelled} recordings"),
        ("Tradition", found.tradition or "any"),
        *(("Windows", f"{count} in {table}") for table, count in found.windows.items()),
        ("On disk", f"{found.size_bytes / 1e6:.1f} MB, format {found.format}"),
        ("Device", found.device),
        *(("Skipped", f"{each.path}: {each.message}") for each in found.skipped),
    ]
    show_table(rows)


def _counts(counts: dict[str, int]) -> str:
    shown = [f"{name} ({count})" for name, count in list(counts.items())[:_NAMES_SHOWN]]
    more = f" and {len(counts) - len(shown)} more" if len(counts) > len(shown) else ""
    return ", ".join(shown) + more or "none labelled"


def export(
    to: Annotated[
        Path | None,
        typer.Argument(metavar="[TO]", help="A .csv, .jsonl or .parquet file, or a folder.", readable=False),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="F", help="csv, jsonl, parquet, tracks, cue, audacity or m3u. Default: by suffix."
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="KIND", help="Playlists by raga, singer or group.")
    ] = None,
    raga: OnlyRaga = None,
    singer: OnlySinger = None,
    search: Search = None,
    guesses: Annotated[
        bool, typer.Option("--guesses", help="Tracks and playlists take unsure predictions too.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Write the catalogue as a sheet, tagged tracks, cue sheets, playlists and more. Without TO, print it."""

    library = open_library(index)
    filters: dict[str, Any] = {"raga": raga, "singer": singer, "search": search}
    if to is None:
        format = "m3u" if by else format or ("jsonl" if as_json else "csv")
        sys.stdout.buffer.write(library.export_bytes(format, **filters))
        return
    report = library.export(to, format=format, by=by, **filters, guesses=guesses, overwrite=overwrite)
    tell(*report.notes)
    if as_json:
        show_json(report)
    else:
        written = (
            report.files[0] if len(report.files) == 1 else f"{len(report.files)} files in {to.resolve()}"
        )
        show(f"Exported {report.items} item(s) of {report.recordings} recording(s): {written}")
    report_problems(report.problems)
