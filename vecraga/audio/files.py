"""Finding the files under the paths that a user names."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from vecraga.errors import reason

_MEDIA_SUFFIXES = re.compile(
    r"\.(3g2|3gp|aac|ac3|afc|aif[cf]?|amr|ape|au|avi|caf|dsf|flac|flv|m4[abv]|mk[av]|mov|mp[234cg]|mpeg|mts"
    r"|og[agv]|opus|r[am]|spx|tta|vob|w64|wav|webm|wm[av]|wv)",
    re.IGNORECASE,
)

PITCH_TRACK_SUFFIXES = (
    ".pitchsilintrppp",
    ".pitch",
    ".pitch-vocal.txt",
    ".pitch.txt",
    ".pitch.csv",
    ".f0.csv",
)
"""In lower case and in order of preference: for one piece, an earlier kind is the cleaner track."""


@dataclass(frozen=True)
class FoundFile:
    path: Path
    """Absolute, with links resolved."""
    seen_as: Path
    """Absolute, with links kept as they were followed."""
    stat: os.stat_result
    root: Path
    """The file or folder that the user named."""

    @property
    def named(self) -> bool:
        """Whether the user named this file itself, not a folder above it."""
        return self.seen_as == self.root

    @property
    def should_be_audio(self) -> bool:
        """Whether finding no audio in it is an error. All files are tried, including cover pictures."""
        return self.named or has_media_suffix(self.seen_as) or is_pitch_track(self.seen_as)


def scan(paths: Iterable[Path], *, leave_out: Path, on_error: Callable[[Path, str], None]) -> list[FoundFile]:
    """Each file once, in order of name. Hidden files and folders count only when named; links are followed."""
    found: dict[Path, FoundFile] = {}
    entered = {leave_out}

    def visit(seen_as: Path, path: Path, root: Path) -> Iterator[FoundFile]:
        named = seen_as == root
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield FoundFile(path, seen_as, status, root)
            elif stat.S_ISDIR(status.st_mode) and (named or path not in entered):
                entered.add(path)
                with os.scandir(path) as listing:
                    entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
                for entry in entries:
                    if not entry.name.startswith("."):
                        target = os.path.realpath(entry) if entry.is_symlink() else entry.path
                        yield from visit(seen_as / entry.name, Path(target), root)
            elif named:
                on_error(seen_as, "not a file or a folder")
        except OSError as error:
            if named or has_media_suffix(seen_as) or path.is_dir():
                on_error(seen_as, reason(error))

    for path in paths:
        seen_as = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (keeps links)
        for file in visit(seen_as, Path(os.path.realpath(seen_as)), seen_as):
            found.setdefault(file.path, file)
    return list(found.values())


def is_pitch_track(path: Path) -> bool:
    return path.name.lower().endswith(PITCH_TRACK_SUFFIXES)


def has_media_suffix(path: str | Path) -> bool:
    return bool(_MEDIA_SUFFIXES.fullmatch(Path(path).suffix))
