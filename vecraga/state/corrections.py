"""The tonic and content labels of a library, as corrections to how its recordings are embedded."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from vecraga.learning.content import ContentAdapter, Frames, fit_adapter
from vecraga.learning.timbres import Timbres
from vecraga.state.cache import Arrays, table_digest
from vecraga.state.embedding import Corrections, content_truth
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState
from vecraga.state.records import Features, Recording
from vecraga.store.tables import where_in

MAX_CONTENT_RECORDINGS = 200


def corrections_lookup(state: LibraryState, ids: Collection[str]) -> Callable[[str | None], Corrections]:
    """The corrections of each of these recordings. Any other audio gets only the library's content adapter."""
    labels, adapter = state.labels(ids), content_adapter(state)
    return lambda recording: Corrections.from_labels(labels.get(recording or "", []), adapter)


def corrections_of(state: LibraryState, recording: str | None) -> Corrections:
    return corrections_lookup(state, [recording] if recording else [])(recording)


def content_adapter(state: LibraryState) -> ContentAdapter | None:
    """What the library's content labels teach about all of its audio. None while they correct nothing."""

    def fit() -> Arrays:
        human, timbres = [], []
        for _, features, truth in content_truths(state, content_labels(state, self_labels=False)):
            human.append(labelled_part(features, truth))
            # The other recipes describe separated vocals, in which an instrument has lost its timbre.
            if state.pipeline.voice_recipe == "default":
                timbres.append((features.arrays["content"], features.arrays["statistics"], truth))
        if not human:
            return {}
        self_labelled = labelled_frames(state, content_labels(state, self_labels=True))
        return replace(
            fit_adapter(human, list(self_labelled.values())), timbres=Timbres.fit(timbres)
        ).to_arrays()

    if not len(log := where_in(state.label_log, "kind", ["content"])):
        return None
    labelled = where_in(state.present, "recording", log["recording"]).select(["recording", "heard_start"])
    versions = [extractor.version for extractor in state.pipeline.extractors]
    source = state.folder, versions, table_digest(log), table_digest(labelled.sort_by("recording"))
    arrays = state.cached("content", fit, source=source)
    return ContentAdapter.from_arrays(arrays) if arrays and len(arrays["anchors"]) else None


def content_labels(state: LibraryState, *, self_labels: bool) -> dict[str, list[Label]]:
    """By recording, the newest labels that the adapter learns from: either people's, or the self-labels."""
    found = [
        (recording, own)
        for recording, labels in state.labels(kind="content").items()
        if (own := [label for label in labels if label.is_self_label == self_labels])
    ]
    found.sort(key=lambda entry: max(label.rank for label in entry[1]))
    return dict(found[-MAX_CONTENT_RECORDINGS:])


def labelled_frames(state: LibraryState, labels: Mapping[str, list[Label]]) -> dict[str, Frames]:
    """By recording: the content, content features and truth of its labelled half seconds."""
    return {id_: labelled_part(features, truth) for id_, features, truth in content_truths(state, labels)}


def content_truths(
    state: LibraryState, labels: Mapping[str, list[Label]]
) -> Iterator[tuple[str, Features, np.ndarray]]:
    """The features and `content_truth` of each recording on which the labels say something."""
    for recording in with_content_features(state, labels):
        features = state.features(recording)
        if ((truth := content_truth(features, labels[recording.id])) >= 0).any():
            yield recording.id, features, truth


def labelled_part(features: Features, truth: np.ndarray) -> Frames:
    return tuple(
        array[truth >= 0]
        for array in (features.arrays["content"], features.arrays["content_features"], truth)
    )


def with_content_features(state: LibraryState, ids: Collection[str] | None = None) -> list[Recording]:
    """Those recordings that the library's voice model has analysed."""
    return [
        each
        for each in state.recordings(ids).values()
        if each.has_audio and state.pipeline.has_features(each)
    ]
