"""Where the Saraga and CompMusic raga datasets keep what they say of a piece.

Saraga:     CONCERT/PIECE/PIECE.{mp3.mp3, multitrack-*.mp3, pitch.txt, ctonic.txt, json, ...}
CompMusic:  TRADITION/{audio,features}/RAGA_ID/ARTIST/CONCERT/PIECE/PIECE.{mp3, pitch, tonic, ...}
            or, in its Hindustani half, .../RAGA_ID/ARTIST/CONCERT/PIECE_MBID.{mp3, pitch, tonic, ...}
            TRADITION/_info_/ragaId_to_ragaName_mapping.json
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vecraga.audio.files import PITCH_TRACK_SUFFIXES, FoundFile, has_media_suffix, is_pitch_track
from vecraga.errors import VecragaError
from vecraga.formats.sheets import is_no_value
from vecraga.notation import parse_tonic_hz
from vecraga.raga.catalogue import TRADITIONS
from vecraga.raga.names import is_ragamalika
from vecraga.text import valid_unicode

TONIC_SUFFIXES = (".tonicFine", ".tonic", ".ctonic.txt", ".tonic.txt")
"""The more exact first."""
_RAGA_NAMES = "_info_/ragaId_to_ragaName_mapping.json"
_COMPMUSIC_DEPTHS = (3, 4)
"""How far below `audio` or `features` a piece's files are."""
_MBID_ENDING = re.compile(r"_([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$")
_SARAGA_RAGAS = {"raaga": "carnatic", "raags": "hindustani"}
_SARAGA_METADATA = {
    "album": ("concert", "release"),
    "artist": ("album_artists",),
    "tala": ("taala", "taals"),
    "form": ("form", "forms"),
    "work": ("work", "works"),
}


@dataclass(frozen=True)
class Piece:
    tonic_hz: float | None = None
    tradition: str | None = None
    raga: str | None = None
    singers: tuple[str, ...] = ()
    metadata: dict[str, str] = field(default_factory=dict)


def annotations_folder(folder: Path) -> Path:
    """Where the annotations of the audio in `folder` are: CompMusic keeps them in a tree of their own."""
    if (root := _compmusic_root(folder)) is None:
        return folder
    return root.joinpath("features", *folder.relative_to(root).parts[1:])


def read_piece(folder: Path, name: str) -> tuple[Piece, list[str]]:
    """What the files beside a piece say, and a message for each that cannot be read."""
    piece, problems, root = Piece(), [], _compmusic_root(folder)
    if (path := root / _RAGA_NAMES if root else folder / f"{name}.json").is_file():
        try:
            said = json.loads(path.read_bytes())
            piece = _compmusic_piece(said, root, folder, name) if root else _saraga_piece(said)
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            problems.append(f"{path}: not the dataset's metadata, so it gives no labels ({error})")
    tonic_files = (folder / (name + suffix) for suffix in TONIC_SUFFIXES)
    for path in filter(Path.is_file, tonic_files):
        try:
            tonic_hz = parse_tonic_hz(f"{float(path.read_text('utf-8-sig')):g}")
        except OSError, ValueError, VecragaError:
            problems.append(f"{path}: not a tonic in Hz, so it is not used")
        else:
            return replace(piece, tonic_hz=tonic_hz), problems
    return piece, problems


def is_in_dataset(folder: Path, name: str, beside: set[str]) -> bool:
    """For audio with no pitch track. `beside` are the names of the files in `folder`."""
    if any(name + suffix in beside for suffix in TONIC_SUFFIXES) or _compmusic_root(folder):
        return True
    # Saraga names a piece's folder after it. Other programs write JSON beside audio too.
    return folder.name == name and f"{name}.json" in beside


def _compmusic_root(folder: Path) -> Path | None:
    trees = (folder.parents[depth - 1] for depth in _COMPMUSIC_DEPTHS if depth < len(folder.parents))
    roots = (tree.parent for tree in trees if tree.name in ("audio", "features"))
    return next((root for root in roots if (root / _RAGA_NAMES).is_file()), None)


def _compmusic_piece(raga_names: dict[str, str], root: Path, folder: Path, name: str) -> Piece:
    _, raga_id, *folders = folder.relative_to(root).parts
    mbid = _MBID_ENDING.search(name)
    texts = [*folders, _MBID_ENDING.sub("", name)][:3]
    artist, album, title = (" ".join(valid_unicode(text).split("_")) for text in texts)
    metadata = {
        "dataset": "CompMusic",
        "title": title,
        "album": album,
        "artist": artist,
        "mbid": mbid and mbid[1],
    }
    tradition = root.name.lower()
    return _piece(
        tradition if tradition in TRADITIONS else None, [str(raga_names[raga_id])], [artist], metadata
    )


def _saraga_piece(said: Any) -> Piece:
    keys = [key for key in _SARAGA_RAGAS if isinstance(said, dict) and key in said]
    if not keys:
        return Piece()
    metadata = {name: "; ".join(_names(said, *keys)) for name, keys in _SARAGA_METADATA.items()}
    metadata |= {"dataset": "Saraga", "title": said.get("title"), "mbid": said.get("mbid")}
    return _piece(_SARAGA_RAGAS[keys[0]], _names(said, keys[0]), _saraga_singers(said), metadata)


def _saraga_singers(said: dict) -> list[str]:
    """The lead voices. Where no lead is marked: the only voice, or the voices whose album it is."""
    artists = said.get("artists") or []
    leads = [each for each in artists if each.get("lead")]
    voices = [
        each["artist"] for each in leads or artists if (each.get("instrument") or {}).get("name") == "Voice"
    ]
    names = list(dict.fromkeys(str(voice["name"]) for voice in voices))
    return (
        names
        if leads or len(names) == 1
        else [name for name in names if name in _names(said, "album_artists")]
    )


def _piece(tradition: str | None, ragas: list[str], singers: list[str], metadata: dict[str, Any]) -> Piece:
    ragas, singers = ([name for name in names if not is_no_value(name)] for names in (ragas, singers))
    # Of a ragamalika, no dataset says which raga is where. Some give the word itself as the raga.
    raga = ragas[0] if len(ragas) == 1 and not is_ragamalika(ragas[0]) else None
    metadata = metadata | {"ragas": "" if raga else "; ".join(ragas)}
    return Piece(
        tradition=tradition,
        raga=raga,
        singers=tuple(singers),
        metadata={name: str(text) for name, text in metadata.items() if text},
    )


def _names(said: dict, *keys: str) -> list[str]:
    names = (each.get("name") or each.get("title") for key in keys for each in said.get(key) or [])
    return list(dict.fromkeys(str(name) for name in names if name))


_STEM = re.compile(r"\.(multitrack-|pitch-vocal)[^.]*\.", re.IGNORECASE)
_ENDING = re.compile(
    r"(\.(multitrack-[^.]*|pitch(-vocal)?|f0|c?tonic|[a-z]+-manual(-p)?))?(\.mp3)?\.[^.]*$", re.IGNORECASE
)


class Chosen(NamedTuple):
    files: list[FoundFile]
    pieces: dict[Path, Piece]
    """What a dataset says of each of its files."""
    problems: list[str]
    left_out: int
    """Stems, tracks and audio of pieces that are taken in another form."""


def choose_files(found: list[FoundFile], ingested: set[Path], *, prefer_tracks: bool) -> Chosen:
    """Take each piece of a dataset once, from among its audio, stems and pitch tracks. Other files pass through."""
    by_piece: dict[tuple[Path, str], list[FoundFile]] = defaultdict(list)
    folder_for, files_in = cache(annotations_folder), cache(_file_names)
    for file in found:
        by_piece[folder_for(file.seen_as.parent), _ENDING.sub("", file.seen_as.name)].append(file)
    pieces: dict[Path, Piece] = {}
    left_out: set[Path] = set()
    problems = []
    for (folder, name), files in by_piece.items():
        is_piece = any(is_pitch_track(file.seen_as) for file in files) or is_in_dataset(
            folder, name, files_in(folder)
        )
        if is_piece and (
            chosen := {file.path for file in _one_form(files, ingested, prefer_tracks=prefer_tracks)}
        ):
            piece, unread = read_piece(folder, name)
            pieces |= dict.fromkeys(chosen, piece)
            problems += unread
            left_out |= {file.path for file in files} - chosen
    count = sum(has_media_suffix(path) or is_pitch_track(path) for path in left_out)
    return Chosen([file for file in found if file.path not in left_out], pieces, problems, count)


def _one_form(files: list[FoundFile], ingested: set[Path], *, prefer_tracks: bool) -> list[FoundFile]:
    """The piece's mix or its best pitch track; but whichever the library has, if it has one."""
    mixes = [f for f in files if has_media_suffix(f.seen_as) and not _STEM.search(f.seen_as.name)]
    tracks = [
        [f] for suffix in PITCH_TRACK_SUFFIXES for f in files if f.seen_as.name.lower().endswith(suffix)
    ]
    forms = [form for form in ([*tracks, mixes] if prefer_tracks else [mixes, *tracks]) if form]
    # An empty file, as a broken download leaves, is taken only if the piece has nothing else.
    forms.sort(key=lambda form: not any(file.stat.st_size for file in form))
    kept = [form for form in forms if any(file.path in ingested for file in form)]
    return (kept or forms or [[]])[0]


def _file_names(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("*.*")}
