"""The singer features of Anand Pol's thesis: 30 openSMILE and librosa means per 15 s of separated vocals."""

import threading

import numpy as np

from vecraga.audio.spans import SAMPLE_RATE
from vecraga.runtime.extras import require_extra
from vecraga.runtime.weights import load_weights
from vecraga.voice.spectrogram import CHUNK_S

VERSION = "thesis-1"
WINDOW_S = 15
DIM = 30

_SHORTEST_S = 0.25  # shorter windows are padded: the analyses need a few whole frames
_DROPPED_COLUMNS = ["F2bandwidth_sma3nz", "F3bandwidth_sma3nz"]  # leaves eGeMAPS's original 23
_per_thread = threading.local()


def thesis_statistics(vocals: np.ndarray) -> np.ndarray:
    """A block's features in the place of our own voice statistics: float16, one row per 5 s.

    They are standardised by a shipped mean and deviation, so that stored vectors never change.
    """
    require_thesis_extra()
    scale = load_weights("thesis-scale")
    rows = (thesis_features(vocals) - scale["mean"]) / scale["deviation"]
    chunks = -(-len(vocals) // (CHUNK_S * SAMPLE_RATE))
    return np.repeat(rows, WINDOW_S // CHUNK_S, axis=0)[:chunks].astype(np.float16)


def thesis_features(vocals: np.ndarray) -> np.ndarray:
    """float32 [ceil(seconds / 15), 30], one row per window; not yet standardised."""
    length = WINDOW_S * SAMPLE_RATE
    rows = []
    for start in range(0, len(vocals), length):
        window = vocals[start : start + length]
        window = np.pad(window, (0, max(0, int(_SHORTEST_S * SAMPLE_RATE) - len(window))))
        rows.append([*_voice_means(window), *_timbre_means(window)])
    return np.nan_to_num(np.array(rows, np.float32).reshape(-1, DIM))


def require_thesis_extra() -> None:
    """Raise unless the packages that these features need are installed."""
    require_extra("thesis", "The thesis's recipe")


def _voice_means(window: np.ndarray) -> np.ndarray:
    """Loudness, spectral slopes, F0, jitter, shimmer and formants."""
    import opensmile

    if not hasattr(_per_thread, "smile"):
        _per_thread.smile = opensmile.Smile(
            opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.LowLevelDescriptors
        )
    # openSMILE converts to 16 bits, where anything outside this range wraps round.
    frames = _per_thread.smile.process_signal(np.clip(window, -1, 0.9999), SAMPLE_RATE)
    return np.asarray(frames.drop(columns=_DROPPED_COLUMNS).mean())


def _timbre_means(window: np.ndarray) -> list[float]:
    """One mean each of the seven librosa features that the thesis names."""
    from librosa import feature, power_to_db, stft

    magnitudes = np.abs(stft(window))
    power = magnitudes**2
    mel = feature.melspectrogram(S=power, sr=SAMPLE_RATE)
    descriptors = [
        feature.spectral_rolloff(S=magnitudes, sr=SAMPLE_RATE),
        feature.spectral_centroid(S=magnitudes, sr=SAMPLE_RATE),
        feature.spectral_bandwidth(S=magnitudes, sr=SAMPLE_RATE),
        feature.mfcc(S=power_to_db(mel)),
        mel,
        feature.chroma_stft(S=power, sr=SAMPLE_RATE, tuning=0),
        feature.spectral_contrast(S=magnitudes, sr=SAMPLE_RATE),
    ]
    return [float(descriptor.mean()) for descriptor in descriptors]
