"""Voice models that never heard what they are scored on. `python -m training.voice` trains them."""

from pathlib import Path

LEFT_OUT = {
    "without-english": ("lyrics-en", "pop", "speech-en", "instrument", "alapana"),
    "without-karaoke": ("karaoke-voice", "karaoke-backing", "lyrics-fr", "speech-hi", "chalan"),
}


def held_out_folder(name: str) -> Path:
    return Path(__file__).parent / "held_out" / name
