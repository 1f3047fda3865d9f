"""Rebuild vecraga/weights/thesis-scale.safetensors: the mean and deviation of the thesis's 30 features."""

import numpy as np
from safetensors.numpy import save_file

from training.songs import LANGUAGES, songs, sung, thesis_vectors
from vecraga.runtime.weights import weights_path
from vecraga.voice.thesis_features import WINDOW_S


def main() -> None:
    rows = []
    for song in (song for name in LANGUAGES.values() for song in songs(name)):
        features = thesis_vectors(song)
        rows += [
            row for row, is_sung in zip(features, sung(song.file, hop_s=WINDOW_S), strict=False) if is_sung
        ]
    save_file(
        {"mean": np.mean(rows, axis=0), "deviation": np.std(rows, axis=0)}, weights_path("thesis-scale")
    )


if __name__ == "__main__":
    main()
