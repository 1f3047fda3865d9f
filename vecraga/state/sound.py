"""What the voice model tells the cutting of a recording: where it pauses, and how its singers sound."""

import numpy as np

from vecraga.audio.spans import Span
from vecraga.raga.contour import has_melody
from vecraga.raga.rests import Sound
from vecraga.state.records import Features
from vecraga.voice import thesis_features
from vecraga.voice.embedding import voice_windows
from vecraga.voice.timeline import Segment, clipped

_LEAST_LULL_S = 4


def lulls_in(timeline: list[Segment], cents: np.ndarray) -> list[Span]:
    """Where only the drone or the drums sound."""
    played = (part.span for part in timeline if part.content == "instrumental")
    return [span for span in played if not has_melody(cents, span)]


def sound_of(features: Features, timeline: list[Segment], span: Span) -> Sound:
    """Within `span`, with times counted from its start. A pitch track has no sound."""
    if not features.has_audio:
        return Sound()
    parts = clipped(timeline, span)
    silences, speech = (
        [part.span for part in parts if part.content == content] for content in ("silence", "speech")
    )
    lulls = [each for each in lulls_in(parts, features.arrays["cents"]) if each.duration_s >= _LEAST_LULL_S]
    # The thesis's features are not a space in which a fixed distance means another singer.
    is_thesis = thesis_features.VERSION in features.extractors["statistics"]
    windows, vectors = voice_windows(features.arrays["statistics"], [] if is_thesis else parts)

    def shifted(spans: list[Span]) -> list[Span]:
        return [each.shifted(-span.start_s) for each in spans]

    voices = list(zip(shifted(windows), vectors, strict=True))
    return Sound(shifted(silences), shifted(speech), shifted(lulls), voices)
