"""What an ingest did, and how far it has got."""

from copy import copy
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import NamedTuple

from vecraga.audio.times import format_time
from vecraga.library.core.records import Heard


class IngestProgress(NamedTuple):
    done_files: int
    total_files: int
    done_bytes: int
    total_bytes: int


@dataclass(frozen=True)
class FileMessage:
    path: str
    message: str


@dataclass
class IngestReport:
    added: int = 0
    """Recordings analysed."""
    added_s: float = 0.0
    recognised: int = 0
    """Files that hold audio heard before: moved, copied or retagged."""
    unchanged: int = 0
    refreshed: int = 0
    """Recordings whose vectors were made again from stored data."""
    labelled: int = 0
    """Recordings whose labels changed."""
    failed: list[FileMessage] = field(default_factory=list)
    skipped_before: list[FileMessage] = field(default_factory=list)
    """Files that failed in an earlier run and have not changed since."""
    label_problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.failed and not self.label_problems

    def fail(self, path: Path, reason: str) -> None:
        self.failed.append(FileMessage(str(path), reason))

    def note(self, path: Path, message: str) -> None:
        self.notes.append(f"{path}: {message}")

    def count_analysed(self, path: Path, heard: Heard) -> None:
        self.added += 1
        self.added_s += heard.duration_s
        if heard.damage:
            self.note(path, f"{heard.damage}; the rest is kept")

    def include(self, other: IngestReport) -> None:
        for each in fields(self):
            setattr(self, each.name, getattr(self, each.name) + getattr(other, each.name))

    def plus(self, other: IngestReport) -> IngestReport:
        total = copy(self)
        total.include(other)
        return total

    def summary(self) -> str:
        others = {
            "moved, copied, retagged or restored": self.recognised,
            "already there": self.unchanged,
            "refreshed": self.refreshed,
            "labelled": self.labelled,
            "failed": len(self.failed),
            "skipped as before": len(self.skipped_before),
        }
        added = f"{self.added} added" + (f" ({format_time(self.added_s)} of audio)" if self.added else "")
        return ", ".join([added, *(f"{count} {what}" for what, count in others.items() if count)])
