"""One recording by its id: what the catalogue says of it, and its sound."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from vecraga.errors import VecragaError
from vecraga.library.browse.listing import Entry, entries
from vecraga.library.core.contents import Contents, is_unchanged
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.records import Recording
from vecraga.library.core.targets import recording_with_id

if TYPE_CHECKING:
    from vecraga.audio.playback import Playback


class NoAudio(VecragaError):
    """The recording is in the library, but its sound is not at hand."""


@dataclass(frozen=True)
class RecordingDetail:
    entry: Entry
    silent_because: str | None
    """Why it cannot be played, if it cannot."""
    outdated: bool
    """Analysed with other models than the library's, so that `query` would have to hear it again."""


def recording_detail(library: LibraryFolder, recording: str) -> RecordingDetail:
    contents = library.contents()
    found, silent_because = recording_with_id(contents, recording), None
    try:
        _audio_file(contents, found)
    except NoAudio as error:
        silent_because = str(error)
    return RecordingDetail(
        entries(contents, [recording])[0], silent_because, not contents.recipe.is_current(found)
    )


def open_sound(library: LibraryFolder, recording: str) -> Playback:
    """The recording as a seekable WAV file, whatever its format. Raises `NoAudio` if no file holds it now."""
    from vecraga.audio.playback import Playback

    contents = library.contents()
    found = recording_with_id(contents, recording)
    return Playback(_audio_file(contents, found), found.duration_s)


def _audio_file(contents: Contents, recording: Recording) -> Path:
    if not recording.has_audio:
        raise NoAudio("This recording is a pitch track, which has no sound.")
    reason = "Its file is not there. Plug in its drive, or ingest the folder that it has moved to."
    for row in contents.files_of([recording.id]).to_pylist():
        if (path := Path(contents.current_path(row))).is_file():
            status = path.stat()
            if is_unchanged(row, status) or _id_in(path, status.st_size, status.st_mtime_ns) == recording.id:
                return path
            reason = "Its file holds other audio now."
    raise NoAudio(reason)


@lru_cache(maxsize=256)
def _id_in(path: Path, size_bytes: int, modified_ns: int) -> str | None:
    """Reads the whole file, which each seek in a retagged concert should not do again."""
    from vecraga.audio.container import identify

    try:
        return identify(path).recording
    except VecragaError, OSError:
        return None
