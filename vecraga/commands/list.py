from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Index, Json, Tradition, open_library
from vecraga.commands.output import show_json, show_table, tell

if TYPE_CHECKING:
    from vecraga.library.browse.listing import Entry, ListedItem, ShownLabel
    from vecraga.library.browse.predicting import Prediction

_HEADER = ("Time", "Raga", "Singer", "Predicted raga", "Predicted singer", "Tonic", "Path")


def run(
    raga: Annotated[
        str | None, typer.Option(metavar="R", help="Labelled, or else predicted, as this raga.")
    ] = None,
    singer: Annotated[
        str | None, typer.Option(metavar="S", help="Labelled, or else predicted, as this singer.")
    ] = None,
    tradition: Tradition = None,
    labelled: Annotated[
        bool | None, typer.Option("--labelled/--unlabelled", help="With or without a raga or singer label.")
    ] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="In the path, tags or metadata.")] = None,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """List every item with its labels, and its predicted raga, singer and tonic."""
    from vecraga.library.browse.listing import list_recordings

    entries = list_recordings(
        open_library(index), raga=raga, singer=singer, tradition=tradition, labelled=labelled, search=search
    )
    if as_json:
        for entry in entries:
            show_json(entry)
    elif entries:
        show_table([_row(entry, item) for entry in entries for item in entry.items], header=_HEADER)
    tell(f"{len(entries)} recording(s)")
    if not entries and (raga or singer):
        tell(
            "A name must be given whole. `vecraga info` lists those labelled, and `vecraga ragas` the catalogue."
        )


def _row(entry: Entry, item: ListedItem) -> tuple[str, ...]:
    from vecraga.commands.wording import label_text, percent, span_text, tonic_text

    def labels(kind: str) -> str:
        inside = (each for each in entry.labels if each.start_s < item.end_s and each.end_s > item.start_s)
        return ", ".join(dict.fromkeys(placed(label) for label in inside if label.kind == kind))

    def placed(label: ShownLabel) -> str:
        covers = label.start_s <= item.start_s + 0.5 and label.end_s >= item.end_s - 0.5
        return label_text(label) + ("" if covers else f" [{span_text(label.start_s, label.end_s)}]")

    def predicted(prediction: Prediction) -> str:
        if prediction.verdict not in ("named", "not sure") or prediction.probability is None:
            return "-"
        return f"{prediction.name or f'{prediction.likeliest}?'} {percent(prediction.probability)}"

    tonic = f"{tonic_text(item.tonic_hz)} {percent(item.tonic_probability)}" if item.tonic_hz else "-"
    predictions = predicted(item.predicted_raga), predicted(item.predicted_singer)
    return (
        span_text(item.start_s, item.end_s),
        labels("raga"),
        labels("singer"),
        *predictions,
        tonic,
        entry.path,
    )
