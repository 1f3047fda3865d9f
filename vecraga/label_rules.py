"""The rules that all labels follow: their kinds, their ranks, the names of fields, and which item they lie on."""

from collections.abc import Mapping, Sequence

from vecraga.audio.spans import Span
from vecraga.learning.training_set import BULK, DIRECT, SELF_LABEL

METADATA = "metadata:"
"""A field, such as a sheet's other column, is a label of the kind `metadata:NAME`."""
ITEM = "item"
"""The kind of label that holds a person's cuts: its span is one item."""
SNAP_S = 2.0
"""A label's edge this near a cut is taken to be at the cut."""
SOURCE_RANKS = {
    **dict.fromkeys(["label", "sheet", "cue"], DIRECT),
    **dict.fromkeys(["folder", "pattern", "dataset", "ingest", "chapter", "group", "tag"], BULK),
    "round": SELF_LABEL,
}
"""Where a label came from. It replaces earlier labels of its own rank or a lower one."""
UNCHECKED_SOURCES = ("group", "tag", "round")
"""Nobody vouched for these labels one by one, so they teach but are not truth."""
USUAL_FIELDS = ("title", "composer", "tala", "date")
FIELD_SPELLINGS = {
    "title": (
        "title",
        "song",
        "song title",
        "song name",
        "composition",
        "kriti",
        "krithi",
        "bandish",
        "piece",
    ),
    "tala": ("tala", "talam", "taal", "taala", "thala", "thalam", "tal"),
}
"""What song lists call these fields."""


def field_named(fields: Mapping[str, str], spellings: Sequence[str]) -> str | None:
    """The name of the first field that is filled in and has one of these spellings, in any letter case."""
    plain = {
        " ".join(name.casefold().replace("_", " ").split()): name for name, text in fields.items() if text
    }
    return next((plain[each] for each in spellings if each in plain), None)


def title_in(fields: Mapping[str, str]) -> str | None:
    return fields.get(field_named(fields, FIELD_SPELLINGS["title"]) or "")


def lies_on(label: Span, item: Span) -> bool:
    """Whether a label is about an item, and does not just reach over its cut."""
    return label.overlap_s(item) > min(SNAP_S, label.duration_s / 2, item.duration_s / 2)
