"""`review`: what to label next, and the labels that look wrong."""

from dataclasses import fields
from functools import partial
from itertools import islice

import numpy as np

from vecraga.errors import UsageError
from vecraga.learning.classifier import Answer, Ranking
from vecraga.learning.review import doubtful_labels, doubtful_singers, held_out_answers, next_to_label
from vecraga.operations.query_audio import check_top
from vecraga.results import Review, ReviewEntry, Suggestion
from vecraga.runtime.threads import map_on_threads
from vecraga.state.labels import Label, label_over
from vecraga.state.library_state import LibraryState
from vecraga.state.passage_pool import PassagePool
from vecraga.state.passages import Passage, library_training_set
from vecraga.state.predictions import trainer
from vecraga.state.records import WINDOW_KIND
from vecraga.state.targets import recording_with_id

_MOST_UNLABELLED_ITEMS = 4000
_MOST_SUGGESTIONS = 3
_LEAST_SUGGESTED = 0.05


def review(state: LibraryState, of: str | None, top: int) -> Review:
    if of not in (None, *WINDOW_KIND):
        raise UsageError(f"{of!r} cannot be reviewed. Use {' or '.join(WINDOW_KIND)}.")
    check_top(top)
    found = list(map_on_threads(partial(_review_kind, state, top=top), [of] if of else WINDOW_KIND))
    return Review(
        *([entry for each in found for entry in getattr(each, part.name)] for part in fields(Review))
    )


def _review_kind(state: LibraryState, kind: str, *, top: int) -> Review:
    found, pool = Review([], []), PassagePool(state, kind, _sample(state, kind))
    if not pool.ids:
        return found
    given, fit = pool.given, trainer(state, kind)
    training = library_training_set(state, kind, pool.labels)
    classifier = fit(training)
    confidence = np.ones(len(pool.ids))
    unlabelled = pool.batch.take(np.arange(len(given), len(pool.ids)))
    confidence[len(given) :] = Ranking.of(classifier.predict(unlabelled, top=1)).probabilities[:, 0]
    picks = dict(next_to_label(pool.batch, given, confidence, top=top))
    answers = classifier.predict(pool.batch.take(np.array(list(picks), int)))
    for passage, alike, answer in zip(pool.passages(picks), picks.values(), answers, strict=True):
        found.to_label.append(_entry(state, kind, passage, _why_label(kind, alike, answer), answer))
    held_out = held_out_answers(fit, training, pool.batch, given)
    if kind == "singer":
        found.doubtful_names.extend(doubtful_singers(fit, training, pool.batch, given, held_out)[:top])
    doubts = doubtful_labels(held_out, pool.batch, given)
    first = dict(islice((each for each in doubts if not _is_confirmed(state, pool.labels[each.row])), top))
    for passage, answer in zip(pool.passages(first), first.values(), strict=True):
        reason = f"Without this label, it is taken for {answer.candidates[0].name}."
        found.doubtful.append(_entry(state, kind, passage, reason, answer))
    return found


def _sample(state: LibraryState, kind: str) -> list[str]:
    """Every recording with a person's label, and enough of the others to show where the large clusters are."""
    labelled = {label.recording for label in state.all_labels(kind) if not label.is_self_label}
    present = state.sample(_MOST_UNLABELLED_ITEMS + len(labelled))
    room, ids = _MOST_UNLABELLED_ITEMS, list(labelled)
    for id_, start, stop in zip(
        *present.select(["recording", "items_start", "items_stop"]).to_pydict().values(), strict=True
    ):
        if id_ not in labelled and room > 0:
            ids.append(id_)
            room -= stop - start
    return ids


def _is_confirmed(state: LibraryState, label: Label) -> bool:
    """Whether a person has given it once more, to this recording alone."""
    same = [
        each
        for each in state.logged_labels([label.recording], label.kind)
        if each.values == label.values and not each.is_self_label and not label.span.without(each.span)
    ]
    return any(each.source == "label" for each in same[1:])


def _why_label(kind: str, alike: int, answer: Answer) -> str:
    company = {0: "Nothing else sounds much like it", 1: "1 other unlabelled item sounds like it"}.get(
        alike, f"{alike} other unlabelled items sound like it"
    )
    if answer.candidates and answer.candidates[0].probability > 0.5:
        return f"{company}; a label would settle whether it is {answer.candidates[0].name}."
    return f"{company}, and its {kind} is not known."


def _entry(state: LibraryState, kind: str, passage: Passage, reason: str, answer: Answer) -> ReviewEntry:
    assert passage.recording is not None and passage.vector is not None
    id_, recording = passage.recording, recording_with_id(state, passage.recording)
    label = passage.label or label_over(state.labels([id_]).get(id_, []), kind, passage.span)
    suggestions = [
        Suggestion(each.name, each.key if kind == "raga" else None, each.probability)
        for each in answer.candidates[:_MOST_SUGGESTIONS]
        if each.probability >= _LEAST_SUGGESTED
    ]
    listen = passage.best_window(passage.vector)[0].within(passage.span)
    shown = label.shown(recording) if label else None
    return ReviewEntry(
        kind, state.paths([id_])[id_], id_, *passage.label_span, *listen, reason, shown, suggestions
    )
