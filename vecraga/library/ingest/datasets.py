"""Taking each piece of a dataset once, from among its audio, stems, pitch tracks and annotations."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from vecraga.audio.scanning import PITCH_TRACK_SUFFIXES, FoundFile, has_media_suffix, is_pitch_track
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.ingest.dataset_layouts import Piece, annotations_folder, is_in_dataset, read_piece
from vecraga.library.ingest.ingest_report import IngestReport

SOURCE = "dataset"
_STEM = re.compile(r"\.(multitrack-|pitch-vocal)[^.]*\.", re.IGNORECASE)
_ENDING = re.compile(
    r"(\.(multitrack-[^.]*|pitch(-vocal)?|f0|c?tonic|[a-z]+-manual(-p)?))?(\.mp3)?\.[^.]*$", re.IGNORECASE
)


def choose_files(
    found: list[FoundFile], before: Contents | None, report: IngestReport, *, prefer_tracks: bool
) -> tuple[list[FoundFile], dict[Path, Piece]]:
    """The files to ingest, and for those of a dataset, what it says of them. Other files pass through."""
    by_piece: dict[tuple[Path, str], list[FoundFile]] = defaultdict(list)
    folder_for, files_in = cache(annotations_folder), cache(_file_names)
    for file in found:
        by_piece[folder_for(file.seen_as.parent), _ENDING.sub("", file.seen_as.name)].append(file)
    rows = before.file_rows(file.path for file in found) if before else {}
    ingested = {path for path, row in rows.items() if row["recording"]}
    pieces: dict[Path, Piece] = {}
    left_out: set[Path] = set()
    for (folder, name), files in by_piece.items():
        has_track = any(is_pitch_track(file.seen_as) for file in files)
        if has_track or is_in_dataset(folder, name, files_in(folder)):
            chosen = {file.path for file in _one_form(files, ingested, prefer_tracks=prefer_tracks)}
            if chosen:
                piece, problems = read_piece(folder, name)
                pieces |= dict.fromkeys(chosen, piece)
                report.label_problems += problems
                left_out |= {file.path for file in files} - chosen
    if count := sum(has_media_suffix(path) or is_pitch_track(path) for path in left_out):
        report.notes.append(
            f"{count} file(s) are left out, as stems, tracks or audio of pieces taken once already."
        )
    return [file for file in found if file.path not in left_out], pieces


def _one_form(files: list[FoundFile], ingested: set[Path], *, prefer_tracks: bool) -> list[FoundFile]:
    """The piece's mix or its best pitch track; but whichever the library has, if it has one."""
    mixes = [f for f in files if has_media_suffix(f.seen_as) and not _STEM.search(f.seen_as.name)]
    tracks = [
        [f] for suffix in PITCH_TRACK_SUFFIXES for f in files if f.seen_as.name.lower().endswith(suffix)
    ]
    forms = [form for form in ([*tracks, mixes] if prefer_tracks else [mixes, *tracks]) if form]
    kept = [form for form in forms if any(file.path in ingested for file in form)]
    return (kept or forms or [[]])[0]


def _file_names(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("*.*")}


def correcting_labels(piece: Piece, recording: str) -> list[Label]:
    """Those that change how it is read. Ingest logs them with the analysis, and so reads it only once."""
    said = {"tonic": piece.tonic_hz and f"{piece.tonic_hz:g}", "tradition": piece.tradition}
    return [Label(recording, kind, (value,), source=SOURCE) for kind, value in said.items() if value]
