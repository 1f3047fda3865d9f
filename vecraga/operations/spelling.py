"""Giving each singer, raga and field that people type its stored spelling."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

import pyarrow.compute as pc

from vecraga.errors import UsageError
from vecraga.formats.sheets import is_no_value, is_reserved_heading
from vecraga.formats.spreadsheets import tidy_cell
from vecraga.label_rules import METADATA, USUAL_FIELDS
from vecraga.raga.names import (
    OWN_PREFIX,
    display_name,
    name_key,
    resolve,
    split_singers,
    typo_hint,
)
from vecraga.state.library_state import LibraryState
from vecraga.text import valid_unicode

MAX_NAME_LENGTH = 200
# Not those of "Why?", "19??", "??/12/1974" or "watch?v=a".
_QUESTION_MARKS = re.compile(r"(?<![\w?])\?\?(?![?/.-]*\d)|\?(?!\w+=)[a-z]")
_UTF8_TAIL = "[\x80-\x9f" + bytes(range(0x80, 0xC0)).decode("cp1252", "ignore") + "]"
_MISREAD_UTF8 = re.compile(rf"\ufffd|[ÃÄÅ]{_UTF8_TAIL}|[àáâ]{_UTF8_TAIL}{{2}}")
_PLAIN_CSV = (
    "A file saved as plain CSV or ANSI turns Indian scripts into question marks: save it as CSV UTF-8."
)


class Speller:
    """Gives each singer, field and raga of the user's own one spelling: the one that the library has."""

    def __init__(self, state: LibraryState) -> None:
        self._state = state
        self.notes: dict[str, None] = {}
        """Worth telling the user, each once."""

    @cached_property
    def _singers(self) -> dict[str, str]:
        return {name_key(name): name for name in self._logged("singer")}

    @cached_property
    def _own_ragas(self) -> dict[str, str]:
        return {
            name_key(display_name(key)): key for key in self._logged("raga") if key.startswith(OWN_PREFIX)
        }

    @cached_property
    def fields(self) -> list[str]:
        """The kinds of label that are fields."""
        return [
            kind for kind in self._state.label_log["kind"].unique().to_pylist() if kind.startswith(METADATA)
        ]

    def field(self, name: str) -> str:
        """The kind of label for a field, whose name is the same in any letter case."""
        kind = METADATA + (name.casefold() if name.casefold() in USUAL_FIELDS else name)
        if not (known := [each for each in self.fields if each.casefold() == kind.casefold()]):
            self.fields.append(kind)
        return METADATA + name if METADATA + name in known else next(iter(known), kind)

    def _logged(self, kind: str) -> list[str]:
        log = self._state.label_log
        values = log["values"].filter(pc.equal(log["kind"], kind)).combine_chunks().flatten()
        # Newest last, so that a spelling changed by renaming prevails.
        return values[::-1].unique().to_pylist()[::-1]

    def singers(self, names: Iterable[str]) -> tuple[str, ...]:
        typed = [_label_name(name) for name in split_singers(";".join(names))]
        if not typed:
            raise UsageError("The singer's name is empty.")
        return tuple(self._singers.setdefault(name_key(name), name) for name in typed)

    def raga(self, text: str, tradition: str | None) -> str:
        name = _label_name(text)
        if raga := resolve(name, tradition):
            return raga.key
        if name_key(name) not in self._own_ragas:
            hint = (
                f" Did you mean {close}? Then: label --rename {name!r} {close!r}"
                if (close := typo_hint(name))
                else ""
            )
            self.notes[f"{name!r} is not in the catalogue, so it is kept as a raga of your own.{hint}"] = None
        return self._own_ragas.setdefault(name_key(name), OWN_PREFIX + name)


def check_letters(text: str) -> None:
    """Refuses text that was damaged by the way its file was saved."""
    if _QUESTION_MARKS.search(text):
        raise UsageError(f"{text!r} has lost letters. {_PLAIN_CSV}")
    if _MISREAD_UTF8.search(text):
        raise UsageError(
            f"{text!r} is garbled, as its file mixes UTF-8 with another encoding. "
            "Retype what an editor shows wrongly, and save it as UTF-8."
        )


def tidy_name(text: str) -> str:
    name = " ".join(valid_unicode(text).split())
    if not name_key(name):
        raise UsageError(f"{text!r} is not a name.")
    check_letters(text)
    if re.search(r"\?\?|(^| )\?( |$)", text) or not any(letter.isalnum() for letter in name):
        raise UsageError(f"{text!r} is not a name. {_PLAIN_CSV}")
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(
            f"A name may have at most {MAX_NAME_LENGTH} characters; {name[:30]!r}... has {len(name)}."
        )
    return name


def _label_name(text: str) -> str:
    if is_no_value(name := tidy_name(text)):
        raise UsageError(f"{name!r} is not a name. Leave the recording unlabelled, or use --clear.")
    return name


def tidy_fields(fields: Mapping[str, str]) -> dict[str, str]:
    """Fields as they were typed in a command or a call."""
    if taken := next(filter(is_reserved_heading, fields), None):
        raise UsageError(
            f"{taken!r} is not a field. A raga, singer, tonic, content or time has its own option."
        )
    return {tidy_name(name): tidy_cell(valid_unicode(text)) for name, text in fields.items()}
