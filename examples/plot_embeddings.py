"""From NumPy audio to a plot of raga embeddings: python examples/plot_embeddings.py"""

import matplotlib.pyplot as plt
import numpy as np

import vecraga

RATE = 22_050
TONIC_HZ = 220
SCALES = {"Mohanam": [0, 2, 4, 7, 9, 12], "Hindolam": [0, 3, 5, 8, 10, 12]}


def melody(scale: list[int], seed: int, seconds: int = 10) -> np.ndarray:
    """A walk up and down the scale. For your own audio, use soundfile.read or librosa.load."""
    steps = np.random.default_rng(seed).choice([-1, 1, 1], 3 * seconds).cumsum()
    semitones = np.take(scale + scale[-2:0:-1], steps, mode="wrap").repeat(RATE // 3)
    phase = 2 * np.pi * np.cumsum(TONIC_HZ * 2 ** (semitones / 12)) / RATE
    return 0.2 * np.sum([np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9)], axis=0)


embeddings = {
    name: np.vstack([vecraga.analyse((melody(scale, seed), RATE), tonic=TONIC_HZ).raga for seed in range(3)])
    for name, scale in SCALES.items()
}
everything = np.vstack(list(embeddings.values()))
centre = everything.mean(axis=0)
principal_axes = np.linalg.svd(everything - centre, full_matrices=False).Vh[:2]
for name, vectors in embeddings.items():
    plt.scatter(*principal_axes @ (vectors - centre).T, label=name)
plt.legend()
plt.savefig("embeddings.png")
