"""Running the rounds on a library's stored analysis, and putting what they find as labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from vecraga.learning.content_rounds import Frames, Stretch, learn_content
from vecraga.learning.gating import Outcome, Round
from vecraga.learning.neighbourhoods import neighbourhoods
from vecraga.learning.rounds import Pool, learn_names
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label
from vecraga.library.core.references import content_examples, content_labels
from vecraga.library.evaluation.sides import contours_of, split_groups
from vecraga.library.rounds.peoples_word import PeoplesWord
from vecraga.library.rounds.stored_passages import Place, fit_of, stored_passages
from vecraga.voice.contents import CONTENTS, FRAME_S

_MOST_HELD_OUT = 200
_CONTENT_RECORDINGS_PER_ROUND = 30
_CONTENT_FRAMES = round(1200 / FRAME_S)


def name_rounds(contents: Contents, word: PeoplesWord, rounds: int) -> Outcome[list[Label]]:
    if (stored := stored_passages(contents, word.kind)) is None:
        return Outcome(0, None, [])
    places, passages, given = stored.places, stored.passages, stored.given

    def label_of(place: Place, values: tuple[str, ...]) -> Label:
        return Label(place.recording, word.kind, values, *((None, None) if place.is_whole else place.span))

    direct = [row for row, label in given.items() if label.is_direct]
    held_out = sorted({places[row].recording for row in direct})[:_MOST_HELD_OUT]
    # Two encodings of one performance must not vouch for each other.
    copies = split_groups(contents, contours_of(contents, held_out), {})
    performances = [
        -1 - copies[place.recording] if place.recording in copies else number
        for place, number in zip(places, passages.performances.tolist(), strict=True)
    ]
    passages = replace(passages, performances=np.array(performances))
    refused = (word.refused_name(place.recording, place.span) for place in places)
    pool = Pool(
        passages,
        neighbourhoods(passages.vectors, passages.performances),
        given,
        np.array([word.is_silent_on(place.recording, place.span) for place in places]),
        fit_of(contents, word.kind),
        {row: name for row, name in enumerate(refused) if name and row not in given},
    )
    outcome = learn_names(pool, [row for row in direct if places[row].recording in copies], rounds=rounds)
    return _labelled(outcome, lambda added: [label_of(places[row], (name,)) for row, name in added.items()])


def content_rounds(contents: Contents, word: PeoplesWord, rounds: int) -> Outcome[list[Label]]:
    labels = content_labels(contents, self_labels=False)
    given = {
        id_: frames
        for id_, own in sorted(labels.items())
        for frames in content_examples(contents, {id_: own})
        if len(frames[-1])
    }
    if not given:
        return Outcome(0, None, [])
    current = (
        id_ for id_, each in contents.recordings().items() if each.heard_by == contents.recipe.heard_by
    )
    # Ids are hashes, so their order is a fair sample that does not change from run to run.
    ids = sorted(set(current) - word.said.keys())[: rounds * _CONTENT_RECORDINGS_PER_ROUND]
    size = min(_CONTENT_RECORDINGS_PER_ROUND, -(-len(ids) // rounds)) or 1
    batches = [_first_minutes(contents, ids[start : start + size]) for start in range(0, len(ids), size)]
    truth = [id_ for id_ in given if all(label.is_direct for label in labels[id_])]
    return _labelled(learn_content(given, batches, truth), lambda added: list(map(_content_label, added)))


def _first_minutes(contents: Contents, ids: list[str]) -> dict[str, Frames]:
    heard = ((id_, contents.heard(each).arrays) for id_, each in sorted(contents.recordings(ids).items()))
    return {
        id_: tuple(arrays[name][:_CONTENT_FRAMES].copy() for name in ("content", "content_features"))
        for id_, arrays in heard
    }


def _content_label(stretch: Stretch) -> Label:
    start_s, end_s = stretch.frames.start * FRAME_S, stretch.frames.stop * FRAME_S
    return Label(stretch.recording, "content", (CONTENTS[stretch.content],), start_s, end_s)


def _labelled(outcome: Outcome, labels_of: Callable[[Any], list[Label]]) -> Outcome[list[Label]]:
    rounds = [
        Round(
            each.number,
            [replace(label, source="round", round=each.number) for label in labels_of(each.added)],
            each.accuracy,
            each.kept,
        )
        for each in outcome.rounds
    ]
    return Outcome(outcome.tested, outcome.accuracy_before, rounds)
