"""Our pitch network against swift-f0: `python -m benchmarks.pitch`."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.pitch_cases import WITH_LEAD, WITHOUT_LEAD, case
from benchmarks.report import print_table
from training.corpus import AudioFile, audio_files, blocks, named, samples, tracks
from training.pitch_data import cached_swift_f0, swift_f0
from vecraga.audio.spans import SAMPLE_RATE
from vecraga.raga.contour import hz_to_cents
from vecraga.raga.names import resolve
from vecraga.raga.pitch import track_pitch

_TOLERANCE_CENTS = 50
# These files are phrases cut from a performance whose whole pitch track is in the corpus.
_CONCERT_TRACKS = {
    "koti-janmani": "saraga-023",
    "karuna-nidhi-illalo": "saraga-024",
    "siddhi-vinayakam": "saraga-025",
    "vanajaksha-ninne-kori": "saraga-026",
    "karunimpa-idi": "saraga-027",
    "sundari-nee-divya": "saraga-028",
}
_PIECE_FRAMES = 75


def contours(name: str, sound: np.ndarray) -> np.ndarray:
    """[2, frames]: our cents, block by block as in `ingest`, and swift-f0's."""
    cents, confidence = cached_swift_f0(name, sound)
    return np.stack(
        [np.concatenate([track_pitch(block)[0] for block in blocks(sound)]), cents * (confidence >= 0.5)]
    )


def _case_contours(name: str) -> tuple[np.ndarray, np.ndarray]:
    clips = case(name)
    tracked = [contours(f"pitch-cases-1/{name}/{index}", sound) for index, sound in enumerate(clips["sound"])]
    return np.concatenate(tracked, axis=1), clips["cents"].ravel()


def _concert_pieces() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each 1.5 s that can be placed in its reference. Both trackers vote, so neither is favoured."""
    for name, track_id in _CONCERT_TRACKS.items():
        file = named(f"concert/{name}")
        tracked = contours(file.path, samples(file)).astype(np.int16)
        reference = next(track.cents for track in tracks() if track.id == track_id)
        places = sliding_window_view(reference, len(reference) - _PIECE_FRAMES)  # [frame, place]
        for piece in np.split(tracked, range(_PIECE_FRAMES, tracked.shape[1], _PIECE_FRAMES), axis=1)[:-1]:
            errors = np.add(
                *(np.minimum(np.abs(places[:-1] - row[:, None]), 60)[row > 0].sum(axis=0) for row in piece)
            )
            best = int(np.argmin(errors))
            if np.count_nonzero(piece) > _PIECE_FRAMES / 2 and errors[best] < 22 * np.count_nonzero(piece):
                yield piece, places[:-1, best]


def _accuracy(tracked: np.ndarray, truth: np.ndarray) -> list[float]:
    """Found, right and median error, each for both trackers."""
    error = np.abs(tracked - truth)
    right = (tracked > 0) & (truth > 0) & (error < _TOLERANCE_CENTS)
    found = right.sum(axis=1) / np.count_nonzero(truth)
    precise = right.sum(axis=1) / np.count_nonzero(tracked, axis=1)
    return [*found, *precise, *(round(np.median(row[kept])) for row, kept in zip(error, right, strict=True))]


def _in_raga(file: AudioFile, cents: np.ndarray) -> tuple[int, int]:
    """How many frames of held notes lie on the raga's svaras, and how many there are."""
    raga = resolve(file.raga, file.tradition)
    assert raga is not None and file.tonic_hz is not None
    around = sliding_window_view(cents, 5)
    held = around[(around.min(axis=1) > 0) & (np.ptp(around, axis=1) < 30), 2]
    svaras = np.rint((held - hz_to_cents(file.tonic_hz)) / 100) % 12
    return int(np.isin(svaras, np.mod([*raga.ascent, *raga.descent], 12)).sum()), len(held)


def _without_reference(set_name: str) -> list[object]:
    files = audio_files(set_name)
    tracked = [contours(file.path, samples(file)) for file in files]
    joined = np.concatenate(tracked, axis=1)
    both = (joined[:, 1:] > 0) & (joined[:, :-1] > 0)
    leaps = ((np.abs(np.diff(joined)) > 600) & both).sum(axis=1) / both.sum(axis=1) * 3000
    counts = np.array(
        [
            [_in_raga(f, row) for row in pair]
            for f, pair in zip(files, tracked, strict=True)
            if f.raga and f.tonic_hz
        ]
    )
    in_raga = np.divide(*counts.sum(axis=0).T) if len(counts) else ["", ""]
    return [set_name, *(joined > 0).mean(axis=1), *in_raga, *np.rint(leaps).astype(int)]


def _ms_per_s(track: Callable[[np.ndarray], object]) -> float:
    block, times = case("chalan")["sound"][0], []
    for _ in range(9):
        start = time.process_time()
        track(block)
        times.append(time.process_time() - start)
    return float(np.median(times)) * 1000 * SAMPLE_RATE / len(block)


def _paired(*measures: str) -> list[str]:
    return [f"{measure}: {tracker}" for measure in measures for tracker in ("ours", "swift-f0")]


def main() -> None:
    rows = [[name, *_accuracy(*_case_contours(name))] for name in WITH_LEAD]
    tracked, truth = (np.concatenate(parts, axis=-1) for parts in zip(*_concert_pieces(), strict=True))
    rows.append([f"concerts ({len(truth) // 50} s placed)", *_accuracy(tracked, truth)])
    print_table("Against a reference", ["Sound", *_paired("found", "right", "cents")], rows)
    rows = [[name, *(_case_contours(name)[0] > 0).mean(axis=1)] for name in WITHOUT_LEAD]
    print_table("With no melody", ["Sound", *_paired("voiced")], rows)
    sets = ("alapana", "concert", "chalan", "hindustani", "solo")
    header = ["Set", *_paired("voiced", "in the raga", "leaps a minute")]
    print_table("Whole recordings", header, map(_without_reference, sets))
    print_table("Speed", _paired("CPU ms a second"), [[_ms_per_s(track_pitch), _ms_per_s(swift_f0)]])


if __name__ == "__main__":
    main()
