"""Showing renditions, suggested titles and duplicates."""

from typing import TYPE_CHECKING

from vecraga.commands.output import show, show_json, show_table, tell
from vecraga.notation import span_text

if TYPE_CHECKING:
    from vecraga.results import Duplicate, QueryResult, Rendition

_SHOWN_FROM = 0.25
"""Less similar renditions are only in the JSON."""


def show_renditions(result: QueryResult) -> None:
    for item in result.items:
        own = [each for each in result.renditions if each.query_start_s == item.start_s]
        if not (rows := [_rendition_row(each) for each in own if each.similarity >= _SHOWN_FROM]):
            continue
        of = f" of {span_text(item.start_s, item.end_s)}" if len(result.items) > 1 else ""
        show(f"  Renditions{of}", bold=True)
        if suggested := item.suggested_title:
            show(
                f"    Suggested title: {suggested.title}"
                + (f", in {suggested.raga}" if suggested.raga else "")
            )
        show_table(rows, indent="    ")


def show_duplicates(duplicates: list[Duplicate], *, as_json: bool) -> None:
    if as_json:
        for each in duplicates:
            show_json(each)
    elif duplicates:
        show_table(map(_duplicate_row, duplicates), header=("Kind", "Time", "Path", "Time there", "Original"))
    tell(f"{len(duplicates)} duplicate(s)")


def _rendition_row(rendition: Rendition) -> tuple[str, ...]:
    verdict = "same audio" if rendition.same_audio else "likely" if rendition.is_likely else "possible"
    span, known = (
        span_text(rendition.start_s, rendition.end_s),
        filter(None, (rendition.title, rendition.raga)),
    )
    return f"{rendition.similarity:.2f}", verdict, span, ", ".join(known), rendition.path


def _duplicate_row(each: Duplicate) -> tuple[str, ...]:
    there = span_text(each.original_start_s, each.original_end_s)
    return each.kind, span_text(each.start_s, each.end_s), each.path, there, each.original
