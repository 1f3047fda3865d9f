"""What a half second of sound can be, and how its probabilities are stored."""

import numpy as np

CONTENTS = ("vocal", "instrumental", "speech", "silence")
"""Silence is whatever is neither music nor speech: room noise and applause too."""
VOCAL, INSTRUMENTAL, SPEECH, SILENCE = range(len(CONTENTS))
FRAME_S = 0.5
FRAMES_PER_CHUNK = 10
FEATURES = 32


def stored_content(logits: np.ndarray) -> np.ndarray:
    """Logits `[frames, 4]` as probabilities in 255ths."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.rint(255 * odds / odds.sum(axis=1, keepdims=True)).astype(np.uint8)


def content_probabilities(content: np.ndarray) -> np.ndarray:
    """Stored content as float32 probabilities, none of them zero."""
    counts = content.astype(np.float32) + 0.5
    return counts / counts.sum(axis=1, keepdims=True)
