"""The `exported_as` cell of an exported sheet, which lets an import tell what has been edited.

It holds the row's span and a checksum of each label, as in `exported:0-241.3:9c1e=51f0a2b7,07aa=e3d94c10`.
A checksum survives what spreadsheets do to a number or a date.
"""

import re
import zlib
from collections.abc import Mapping
from decimal import MAX_PREC, Context, Decimal
from typing import NamedTuple, Self

from vecraga.audio.spans import Span
from vecraga.formats.spreadsheets import tidy_cell
from vecraga.label_rules import ITEM

GIVEN_CUTS, AUTOMATIC_CUTS = "given", "automatic"
"""The text of the kind `ITEM`, which an item's row has."""
_MARK = re.compile(r"exported:([\d.]+)-([\d.]+):((?:[0-9a-f]{4}=[0-9a-f]{8},?)*)")
_LONE_NUMBER = re.compile(r"[+-]?\d*\.?\d+")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")
_EXACT = Context(prec=MAX_PREC)
_NUMERIC = re.compile(r"[\d\s.,:/+-]*\d[\d\s.,:/-]*")


class ExportMark(NamedTuple):
    span: Span
    checksums: frozenset[str]

    @classmethod
    def of(cls, span: Span, texts: Mapping[str, str]) -> Self:
        """`texts` are the row's labels, by kind."""
        return cls(span, frozenset(_entry(kind, _plain(text)) for kind, text in texts.items()))

    @classmethod
    def parse(cls, cell: str) -> Self | None:
        found = _MARK.fullmatch(cell)
        return (
            cls(Span(float(found[1]), float(found[2])), frozenset(filter(None, found[3].split(","))))
            if found
            else None
        )

    def __str__(self) -> str:
        return f"exported:{self.span.start_s:.2f}-{self.span.end_s:.2f}:{','.join(sorted(self.checksums))}"

    @property
    def is_item(self) -> bool:
        return self.had_any(ITEM)

    @property
    def is_given(self) -> bool:
        """Whether it is an item that a person cut."""
        return self.had(ITEM, GIVEN_CUTS)

    def had(self, kind: str, text: str) -> bool:
        return any(_entry(kind, form) in self.checksums for form in _earlier_forms(text))

    def had_any(self, kind: str) -> bool:
        return any(entry.startswith(_entry(kind, "")[:5]) for entry in self.checksums)


def is_reformatted(exported: str, imported: str) -> bool:
    """Whether a spreadsheet has only written a number or a date its own way."""
    return _plain(exported) in _earlier_forms(imported)


def _entry(kind: str, plain: str) -> str:
    if kind == "tonic" and plain:
        plain = f"{float(plain):.1f}"
    return f"{zlib.crc32(kind.encode()) & 0xFFFF:04x}={zlib.crc32(plain.encode(errors='replace')):08x}"


def _plain(text: str) -> str:
    """A lone number by its value, and a date or a time as its numbers without their leading zeros."""
    plain = " ".join(tidy_cell(text).split())
    if _LONE_NUMBER.fullmatch(number := _THOUSANDS_COMMA.sub("", plain).replace(",", ".")):
        return f"{Decimal(number).normalize(_EXACT):f}"
    if _NUMERIC.fullmatch(plain):
        return " ".join(digits.lstrip("0") or "0" for digits in re.findall(r"\d+", plain))
    return plain


def _earlier_forms(text: str) -> set[str]:
    """What the plain text may have been. A spreadsheet that moves a date's year may also swap its day and month."""
    plain = _plain(text)
    if date := re.fullmatch(r"(\d{4}) (\d\d?) (\d\d?)", plain):
        return {plain, date.expand(r"\2 \3 \1"), date.expand(r"\3 \2 \1")}
    if date := re.fullmatch(r"(\d\d?) (\d\d?) (\d{4})", plain):
        return {plain, date.expand(r"\3 \1 \2"), date.expand(r"\3 \2 \1")}
    return {plain}
