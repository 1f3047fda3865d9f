"""The `exported_as` cell of an exported sheet, which lets an import tell what has been edited.

It holds the row's span and a checksum of each label, as in `exported:0-241.3:9c1e=51f0a2b7,07aa=e3d94c10`.
"""

import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from itertools import product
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
_SCIENTIFIC = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d{1,3})?")
_KEPT_DIGITS = 15
_CLOCK = re.compile(r"(\d{1,4}):(\d\d)(?::(\d\d))?(?:\s?([ap])m)?", re.IGNORECASE)
_DATE_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%Y %m", "%m %Y", "%d %m", "%m %d")
_DATE_FORMATS = {
    order.replace("%m", month).replace(" %Y", year)
    for order, month, year in product(_DATE_ORDERS, ("%m", "%b", "%B"), (" %Y", " %y"))
}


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
        return _entry(kind, _plain(text)) in self.checksums

    def had_any(self, kind: str) -> bool:
        return any(entry.startswith(_entry(kind, "")[:5]) for entry in self.checksums)


def is_reformatted(exported: str, imported: str) -> bool:
    """Whether a spreadsheet has only written a cell its own way."""
    return _plain(exported) == _plain(imported) or any(
        test(exported, imported) for test in (_is_rounded, _is_same_clock, _is_same_date, _has_lost_letters)
    )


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


def _is_rounded(exported: str, imported: str) -> bool:
    """To the digits of `1.23457E+16`, or to as many as a spreadsheet keeps."""
    texts = [text.replace(",", ".").lower() for text in (exported, imported)]
    if not all(map(_SCIENTIFIC.fullmatch, texts)):
        return False
    exact, shown = map(Decimal, texts)
    if "e" not in texts[1]:
        shown = shown.normalize(_EXACT)
        if not len(shown.as_tuple().digits) <= _KEPT_DIGITS < len(exact.as_tuple().digits):
            return False
    return abs(exact - shown) < Decimal(1).scaleb(int(shown.as_tuple().exponent))


def _is_same_clock(exported: str, imported: str) -> bool:
    """`4:46` is taken for hours and minutes, and saved as `4:46:00` or `4:46:00 AM`."""

    def clock(text: str) -> tuple[int, ...] | None:
        if not (found := _CLOCK.fullmatch(text)):
            return None
        hours, minutes, seconds = (int(each or 0) for each in found.groups()[:3])
        return hours % 12 + 12 * (found[4] in "pP") if found[4] else hours, minutes, seconds

    return clock(exported) is not None and clock(exported) == clock(imported)


def _is_same_date(exported: str, imported: str) -> bool:
    """A day and a month that swap places while the year stays are an edit."""
    return any(
        (old == new or ("%y" in one + other and f"{old:%y%m%d}" == f"{new:%y%m%d}"))
        and {one.lower(), other.lower()} not in ({"%d %m", "%m %d"}, {"%d %m %y", "%m %d %y"})
        for (one, old), (other, new) in product(_dates(exported).items(), _dates(imported).items())
    )


@lru_cache(maxsize=1024)
def _dates(text: str) -> dict[str, datetime]:
    """By each format that fits. A spreadsheet puts `1/2` in the current year."""
    words, dates = " ".join(re.split(r"[\s.,/-]+", text)), {}
    for form in () if _LONE_NUMBER.fullmatch(text.replace(",", ".")) else _DATE_FORMATS:
        year = "" if "y" in form.lower() else f" {datetime.now().year}"
        with suppress(ValueError):
            dates[form] = datetime.strptime(words + year, form + (year and " %Y"))
    return dates


def _has_lost_letters(exported: str, imported: str) -> bool:
    """Plain CSV has a question mark, or else a like letter, for each that its code page lacks."""
    pattern = "".join(re.escape(letter) if letter.isascii() else "." for letter in exported)
    return imported.count("?") > exported.count("?") and bool(re.fullmatch(pattern, imported))
