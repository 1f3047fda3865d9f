"""The synthetic music of `vecraga demo`."""

from pathlib import Path

from vecraga.audio.wav import write_wav
from vecraga.raga.names import resolve
from vecraga.raga.synthesis import Voice, perform

VOICES = {"Low voice": Voice(138.6), "High voice": Voice(220.0, 1.2)}
RAGAS = ("Mohanam", "Kalyani", "Mayamalavagaula")
DURATION_S = 32


def write_performance(
    path: Path, raga: str, singer: str, *, seed: int, duration_s: float = DURATION_S
) -> Path:
    found = resolve(raga, "carnatic")
    assert found is not None
    write_wav(path, perform(found, VOICES[singer], duration_s, seed=seed))
    return path


def write_music(folder: Path) -> list[Path]:
    """Each voice in each raga, as `SINGER/RAGA.wav`."""
    pairs = [(singer, raga) for singer in VOICES for raga in RAGAS]
    return [
        write_performance(folder / singer / f"{raga}.wav", raga, singer, seed=seed)
        for seed, (singer, raga) in enumerate(pairs)
    ]
