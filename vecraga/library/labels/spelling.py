"""From names as people type them to the values that labels store."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import pyarrow.compute as pc

from vecraga.errors import UsageError
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.labels.singer_names import singer_key, split_singers
from vecraga.raga.names import OWN_PREFIX, AmbiguousRaga, display_name, resolve, typo_hint

MAX_NAME_LENGTH = 200


class Speller:
    """Gives each singer, and each raga of the user's own, one spelling: the one that the library has."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.notes: dict[str, None] = {}
        """Worth telling the user, each once."""

    @cached_property
    def _singers(self) -> dict[str, str]:
        return {singer_key(name): name for name in self._logged("singer")}

    @cached_property
    def _own_ragas(self) -> dict[str, str]:
        return {
            singer_key(display_name(key)): key for key in self._logged("raga") if key.startswith(OWN_PREFIX)
        }

    def _logged(self, kind: str) -> list[str]:
        log = self._contents.label_log
        values = log["values"].filter(pc.equal(log["kind"], kind)).combine_chunks().flatten()
        # Newest last, so that a spelling changed by renaming prevails.
        return values[::-1].unique().to_pylist()[::-1]

    def singers(self, names: Iterable[str]) -> tuple[str, ...]:
        typed = [tidy_name(name) for name in split_singers(";".join(names))]
        if not typed:
            raise UsageError("The singer's name is empty.")
        return tuple(self._singers.setdefault(singer_key(name), name) for name in typed)

    def raga(self, text: str, tradition: str | None) -> str:
        name = tidy_name(text)
        if raga := resolve(name, tradition):
            return raga.key
        if singer_key(name) not in self._own_ragas:
            hint = (
                f" Did you mean {close}? Then: label --rename {name!r} {close!r}"
                if (close := typo_hint(name))
                else ""
            )
            self.notes[f"{name!r} is not in the catalogue, so it is kept as a raga of your own.{hint}"] = None
        return self._own_ragas.setdefault(singer_key(name), OWN_PREFIX + name)


def tidy_name(text: str) -> str:
    # A folder's name may be invalid UTF-8, which no table can hold.
    name = " ".join(text.encode(errors="replace").decode().split())
    if not singer_key(name):
        raise UsageError(f"{text!r} is not a name.")
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(
            f"A name may have at most {MAX_NAME_LENGTH} characters; {name[:30]!r}... has {len(name)}."
        )
    return name


def tradition_of_company(names: Iterable[str]) -> str | None:
    """The tradition of a list of ragas, if two or more are clearly of one and none is of the other."""
    ragas = set()
    for name in set(names):
        with suppress(AmbiguousRaga):
            ragas.add(resolve(name))
    traditions = [raga.tradition for raga in ragas if raga]
    return traditions[0] if len(traditions) > 1 and len(set(traditions)) == 1 else None


def names_raga(text: str, key: str, tradition: str | None = None) -> bool:
    """Whether `text` is a spelling of the raga with this key. Without `tradition`, "Todi" names both."""
    if key.startswith(OWN_PREFIX):
        return singer_key(text) == singer_key(display_name(key))
    try:
        raga = resolve(text, tradition or key.partition("/")[0])
    except AmbiguousRaga as ambiguous:
        return key in [raga.key for raga in ambiguous.candidates]
    return raga is not None and raga.key == key


def shown_values(label: Label) -> str:
    return display_name(label.values[0]) if label.kind == "raga" else "; ".join(label.values)
