"""From content probabilities to the segments that a person would draw."""

from typing import NamedTuple

import numpy as np

from vecraga.audio.windows import Span
from vecraga.voice.contents import CONTENTS, FRAME_S, SILENCE, SPEECH, VOCAL, content_probabilities
from vecraga.voice.smoothing import best_path, runs

# Costs are in nats.
_CHANGE_COST = 0.7
_START_TALKING_COST = 8.0
# Singing mistaken for speech is lost to the raga and singer indexes, so speech needs the better case.
_SPEECH_HANDICAP = 0.5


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
    # People keep talking, or keep singing, across pauses: settle that first, then where the voice sounds.
    as_music = vocal + instrumental + silence
    as_talk = _SPEECH_HANDICAP * speech + 0.7 * instrumental + 0.99 * silence
    talking = best_path(np.log(np.stack([as_music, as_talk], axis=1)), _START_TALKING_COST) == 1
    # The voice takes the place of `VOCAL`; nothing takes that of `SPEECH` yet.
    scores = np.log(np.stack([vocal + speech, instrumental, np.full_like(speech, 1e-9), silence], axis=1))
    states = best_path(scores, _CHANGE_COST)
    is_breath = (states[:-2] == VOCAL) & (states[2:] == VOCAL)
    states[1:-1][is_breath] = VOCAL
    return np.where(talking & (states == VOCAL), SPEECH, states)
