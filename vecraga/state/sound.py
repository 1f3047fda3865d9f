"""What the voice model tells the cutting of a recording: where it pauses, and how its singers sound."""

from vecraga.audio.spans import Span
from vecraga.raga.cuts import Sound
from vecraga.state.records import Features
from vecraga.voice import thesis_features
from vecraga.voice.embedding import voice_windows
from vecraga.voice.timeline import Segment


def sound_of(features: Features, timeline: list[Segment], span: Span) -> Sound:
    """With times counted from the start of `span`."""
    silences, speech = (
        [part.span.shifted(-span.start_s) for part in timeline if part.content == content]
        for content in ("silence", "speech")
    )
    # The thesis's features are not a space in which a fixed distance means another singer.
    if not features.has_audio or thesis_features.VERSION in features.extractors["statistics"]:
        return Sound(silences, speech)
    windows, vectors = voice_windows(features.arrays["statistics"], timeline)
    voices = zip((window.shifted(-span.start_s) for window in windows), vectors, strict=True)
    return Sound(silences, speech, list(voices))
