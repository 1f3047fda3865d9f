"""Both `reproduce` commands, on small libraries from the corpus. The thesis needs Spleeter.

python -m benchmarks.papers
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.report import print_table
from training.corpus import AudioFile, audio_files, corpus_folder, read_table
from vecraga import Library

NOVEL = ["anandabhairavi", "atana", "bhairav", "bilahari", "varali"]
KNOWN = ["bhairavi", "bhupali", "kalyani", "shankarabharanam", "todi"]
SONGS_PER_ACT = 4
SONGS_WITH_SPANS = 8
_COLUMNS = ["path", "raga", "tradition", "tonic", "singer", "content", "start", "end"]
_SHORTEST_GAP_S = 0.5


def raga_rows() -> Iterator[dict[str, Any]]:
    for file in audio_files("alapana", "concert", "solo", "chalan", "hindustani"):
        if file.raga in NOVEL + KNOWN:
            yield {"path": file.path, "raga": file.raga, "tradition": file.tradition, "tonic": file.tonic_hz}


def song_rows() -> Iterator[dict[str, Any]]:
    for singer, files in _by_singer(audio_files("pop")).items():
        if len(files) > SONGS_PER_ACT:
            yield from ({"path": file.path, "singer": singer} for file in files[:SONGS_PER_ACT])
    shortest_first = sorted(audio_files("lyrics-en", "lyrics-fr"), key=lambda file: file.seconds)
    for file, *_ in list(_by_singer(shortest_first).values())[:SONGS_WITH_SPANS]:
        # A later row covers an earlier one.
        yield {"path": file.path, "content": "instrumental", "start": 0, "end": f"{file.seconds - 0.1:.2f}"}
        last_end_s = -_SHORTEST_GAP_S - 1
        for row in read_table("vocal_spans.csv"):
            start_s, end_s = float(row["start_s"]), min(float(row["end_s"]), file.seconds - 0.1)
            if row["path"] == file.path and end_s > max(start_s, 0.6):
                start_s = min(start_s, last_end_s) if start_s - last_end_s <= _SHORTEST_GAP_S else start_s
                yield {
                    "path": file.path,
                    "content": "vocal",
                    "start": f"{start_s:.2f}",
                    "end": f"{end_s:.2f}",
                }
                last_end_s = end_s


def _by_singer(files: list[AudioFile]) -> dict[str, list[AudioFile]]:
    found = defaultdict(list)
    for file in files:
        found[file.singer].append(file)
    return found


def library_of(folder: Path, rows: Iterator[dict[str, Any]]) -> Library:
    placed = [row | {"path": corpus_folder() / row["path"]} for row in rows]
    with folder.with_suffix(".csv").open("w", encoding="utf-8", newline="") as sheet:
        writer = csv.DictWriter(sheet, _COLUMNS)
        writer.writeheader()
        writer.writerows(placed)
    library = Library(folder)
    assert library.ingest(sorted({row["path"] for row in placed}), labels=sheet.name).ok
    return library


def main() -> None:
    with TemporaryDirectory() as scratch:
        results = [
            library_of(Path(scratch, "ragas"), raga_rows()).reproduce_discovery(NOVEL),
            library_of(Path(scratch, "songs"), song_rows()).reproduce_thesis(),
        ]
    for result in results:
        for table in result.tables:
            print_table(table.title, ["", *table.columns], [[name, *row] for name, row in table.rows.items()])
        print("", *result.notes, sep="\n")


if __name__ == "__main__":
    main()
