"""The timeline: whether each half second is vocal, instrumental, speech or silence."""

from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.numerics import runs, softmax, viterbi

VERSION = "timeline-1"
"""Raise it when a change here moves segments, so that libraries are brought up to date."""
CONTENTS = ("vocal", "instrumental", "speech", "silence")
"""Silence is whatever is neither music nor speech: room noise and applause too."""
VOCAL, INSTRUMENTAL, SPEECH, SILENCE = range(len(CONTENTS))
FRAME_S = 0.5
FRAMES_PER_CHUNK = 10
FEATURES = 32

_CHANGE_COST_NATS = 0.7
_TALK_CHANGE_COST_NATS = 8.0
# Singing mistaken for speech is lost to the raga and singer indexes, so speech needs stronger evidence.
_SPEECH_WEIGHT = 0.5


class Segment(NamedTuple):
    span: Span
    content: str


def segments(content: np.ndarray, duration_s: float) -> list[Segment]:
    """Segments that cover 0 to `duration_s`, from stored content `[half seconds, 4]`."""
    content = content[: Span(0, duration_s).rows(FRAME_S).stop]
    if len(content) == 0:
        return [Segment(Span(0.0, duration_s), CONTENTS[SILENCE])] if duration_s > 0 else []
    states = frame_contents(content)
    return [
        Segment(
            Span(run.start * FRAME_S, duration_s if run.stop == len(states) else run.stop * FRAME_S),
            CONTENTS[states[run.start]],
        )
        for run in runs(states)
    ]


def frame_contents(content: np.ndarray) -> np.ndarray:
    """The smoothed index into `CONTENTS` of each half second."""
    vocal, instrumental, speech, silence = content_probabilities(content).T
    # Talking or singing continues across pauses: decide between them first, then find where the voice sounds.
    as_music = vocal + instrumental + silence
    as_talk = _SPEECH_WEIGHT * speech + 0.7 * instrumental + 0.99 * silence
    talking = viterbi(np.log(np.stack([as_music, as_talk], axis=1)), _TALK_CHANGE_COST_NATS) == 1
    # In this pass any voice is `VOCAL`, and `SPEECH` is ruled out.
    scores = np.log(np.stack([vocal + speech, instrumental, np.full_like(speech, 1e-9), silence], axis=1))
    states = viterbi(scores, _CHANGE_COST_NATS)
    is_breath = (states[:-2] == VOCAL) & (states[2:] == VOCAL)
    states[1:-1][is_breath] = VOCAL
    return np.where(talking & (states == VOCAL), SPEECH, states)


def stored_content(logits: np.ndarray) -> np.ndarray:
    """Logits `[frames, 4]` as probabilities in 255ths."""
    return np.rint(255 * softmax(logits)).astype(np.uint8)


def content_probabilities(content: np.ndarray) -> np.ndarray:
    """Stored content as float32 probabilities, none of them zero."""
    counts = content.astype(np.float32) + 0.5
    return counts / counts.sum(axis=1, keepdims=True)


def clipped(parts: list[Segment], span: Span) -> list[Segment]:
    return [Segment(part.span.within(span), part.content) for part in parts if part.span.overlap_s(span)]
