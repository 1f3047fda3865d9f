"""The manifest: the one file that says which parts make up a library."""

import hashlib
import json
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vecraga.errors import DamagedLibrary, VecragaError
from vecraga.runtime.files import retry_while_in_use, sync_folder, write_durably
from vecraga.store.tables import IRREPLACEABLE

FORMAT = 3
MANIFEST_NAME = "manifest.json"
PARTS_FOLDER = "parts"
PART_NAME = re.compile(
    r"(?P<stem>[a-z0-9_-]+)\.(?P<start>\d+)-(?P<stop>\d+)(\.(?P<generation>\d+))?\.(?P<suffix>parquet|faiss)(\.spare)?"
)


class Part(NamedTuple):
    """An immutable file that holds rows `start` to `stop` of a table, or the index of those rows."""

    start: int
    stop: int
    size_bytes: int
    crc32: int
    generation: int = 0
    """How often these rows have been rewritten by a purge. It gives each version its own file name."""

    @classmethod
    def holding(cls, start: int, stop: int, content: bytes | memoryview, generation: int = 0) -> Part:
        return cls(start, stop, len(content), zlib.crc32(content), generation)

    @property
    def is_hole(self) -> bool:
        """A hole stands for rows that were lost to damage, so that later rows keep their numbers."""
        return self.size_bytes == 0


class Series(NamedTuple):
    """The parts of one table (`parquet`) or of its archive index (`faiss`)."""

    table: str
    suffix: str = "parquet"

    def file_names(self, part: Part) -> list[str]:
        """A part's files. Tables that cannot be recomputed from audio, such as labels, have a spare copy."""
        generation = f".{part.generation}" if part.generation else ""
        name = f"{self.table}.{part.start}-{part.stop}{generation}.{self.suffix}"
        return [name, f"{name}.spare"] if self.table in IRREPLACEABLE else [name]

    def paths(self, folder: Path, part: Part) -> list[Path]:
        return [folder / PARTS_FOLDER / name for name in self.file_names(part)]


@dataclass
class Manifest:
    parts: dict[Series, list[Part]] = field(default_factory=dict)
    format: int = FORMAT
    """The format that was read from disk. Every commit writes the current one."""

    def row_count(self, table: str) -> int:
        parts = self.parts.get(Series(table))
        return parts[-1].stop if parts else 0

    def size_bytes(self) -> int:
        return sum(part.size_bytes * len(series.file_names(part)) for series, part in self.listed())

    def listed(self) -> list[tuple[Series, Part]]:
        """Every part that has a file."""
        return [(series, part) for series, parts in self.parts.items() for part in parts if not part.is_hole]

    def holes(self) -> list[tuple[str, Part]]:
        """The table and row range of each part that was lost to damage."""
        tables = ((series.table, parts) for series, parts in self.parts.items() if series.suffix == "parquet")
        return [(table, part) for table, parts in tables for part in parts if part.is_hole]

    def digest(self) -> str:
        """A checksum of the list of parts. Every stored library has one, so this text must never change."""

        def listed(parts: list[Part]) -> str:
            return ", ".join(
                "Part(start={}, stop={}, size_bytes={}, crc32={})".format(*part[:4]) for part in parts
            )

        tables = ", ".join(
            f"Series(table='{table}', suffix='{suffix}'): [{listed(parts)}]"
            for (table, suffix), parts in self.parts.items()
        )
        return hashlib.sha256(f"{{{tables}}}".encode()).hexdigest()[:24]


def holds_library(folder: Path) -> bool:
    """True also when the manifest is lost, so that nobody starts a new library on top of the parts."""
    return (folder / MANIFEST_NAME).exists() or any((folder / PARTS_FOLDER).glob("operations.*.parquet"))


def read_manifest(folder: Path) -> Manifest:
    try:
        stored = json.loads(retry_while_in_use((folder / MANIFEST_NAME).read_bytes))
        if stored["vecraga_format"] > FORMAT:
            raise VecragaError(
                f"The library at {folder} has format {stored['vecraga_format']}, from a newer vecraga; "
                f"this one reads format {FORMAT}. Upgrade vecraga to open it."
            )
        listed = {
            Series(*name.split(".")): [Part(*map(int, part)) for part in parts]
            for name, parts in stored["parts"].items()
        }
        manifest = Manifest(listed, stored["vecraga_format"])
        # A library may come from someone else: its names must not lead out of its folder.
        if not all(PART_NAME.fullmatch(f"{table}.0-0.{suffix}") for table, suffix in manifest.parts):
            raise ValueError("a table has an invalid name")
        if stored["digest"] != manifest.digest():
            raise ValueError("its digest does not match")
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedLibrary(folder / MANIFEST_NAME, error) from error
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Replace the manifest atomically, which commits the parts that it lists."""
    stored = {
        "vecraga_format": FORMAT,
        "digest": manifest.digest(),
        "parts": {".".join(series): parts for series, parts in manifest.parts.items()},
    }
    (folder / PARTS_FOLDER).mkdir(parents=True, exist_ok=True)
    sync_folder(folder / PARTS_FOLDER)
    write_durably(folder / MANIFEST_NAME, json.dumps(stored).encode())
    sync_folder(folder)
