"""The ragas known by name and scale, read from the tables in `data/`."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.raga.svaras import format_svaras, melakarta_svaras, parse_svaras, svara_names

TRADITIONS = ("carnatic", "hindustani")
# How often a raga is performed, relative to a rare one.
_PRIOR_WEIGHTS = {"core": 27, "common": 9, "occasional": 3, "rare": 1}

type _Row = dict[str, str]


@dataclass(frozen=True)
class Raga:
    """A catalogue entry.

    `ascent` and `descent` are semitones above Sa: 12 is the upper Sa, and the lower octave is negative.
    """

    key: str
    name: str
    tradition: str
    ascent: tuple[int, ...]
    descent: tuple[int, ...]
    parent: str | None  # Melakarta or thaat. A melakarta is its own; a few Hindustani ragas fit no thaat.
    spellings: tuple[str, ...]  # Other than `name`.
    prior: float  # Each tradition's priors sum to 0.5.
    performed: str  # "core", "common", "occasional" or "rare".
    melakarta: int | None  # The number of a Carnatic raga's parent.
    counterpart: str | None  # The key of the same raga in the other tradition.
    borrowed: bool  # Whether it was taken over from its counterpart.

    @property
    def svara_names(self) -> tuple[str, ...]:
        """What this raga calls each of the 12 semitones."""
        return svara_names(self.tradition, melakarta=self.melakarta)

    @property
    def ascent_svaras(self) -> str:
        return format_svaras(self.ascent, self.svara_names)

    @property
    def descent_svaras(self) -> str:
        return format_svaras(self.descent, self.svara_names)


def ragas() -> tuple[Raga, ...]:
    """The melakartas in order, then the janyas, then the Hindustani ragas."""
    return tuple(ragas_by_key().values())


def by_key(key: str) -> Raga:
    """The raga with a key such as "carnatic/todi"."""
    if key not in ragas_by_key():
        raise VecragaError(f"The catalogue has no raga with the key {key!r}. `vecraga ragas` lists them.")
    return ragas_by_key()[key]


@cache
def ragas_by_key() -> dict[str, Raga]:
    rows = {"carnatic": _carnatic_rows(), "hindustani": read_data_table("hindustani")}
    pairs = read_data_table("counterparts")
    found = {}
    for tradition, other in (TRADITIONS, TRADITIONS[::-1]):
        total_weight = sum(_PRIOR_WEIGHTS[row["performed"]] for row in rows[tradition])
        pair_of = {pair[tradition]: pair for pair in pairs}
        for row in rows[tradition]:
            key, pair = _key(tradition, row["name"]), pair_of.get(row["name"])
            found[key] = Raga(
                key=key,
                name=row["name"],
                tradition=tradition,
                ascent=_scale(row["ascent"]),
                descent=_scale(row["descent"]),
                parent=row["parent"] or None,
                spellings=tuple(row["spellings"].split(";")),
                prior=0.5 * _PRIOR_WEIGHTS[row["performed"]] / total_weight,
                performed=row["performed"],
                melakarta=int(row["melakarta"]) if tradition == "carnatic" else None,
                counterpart=_key(other, pair[other]) if pair else None,
                borrowed=pair is not None and pair["home"] == other,
            )
    return found


def _carnatic_rows() -> list[_Row]:
    melakartas = read_data_table("melakartas")
    for row in melakartas:
        ascent = (*melakarta_svaras(int(row["melakarta"])), "S'")
        row.update(ascent=" ".join(ascent), descent=" ".join(reversed(ascent)))
    names = {row["melakarta"]: row["name"] for row in melakartas}
    return [row | {"parent": names[row["melakarta"]]} for row in melakartas + read_data_table("janyas")]


def read_data_table(name: str) -> list[_Row]:
    with (Path(__file__).parent / "data" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _key(tradition: str, name: str) -> str:
    return f"{tradition}/{name.lower().replace(' ', '')}"


def _scale(text: str) -> tuple[int, ...]:
    return tuple(map(_step, text.split()))


@cache
def _step(svara: str) -> int:
    # Every query loads the tables, whose thousands of svaras have only some fifty spellings.
    return parse_svaras(svara)[0]
