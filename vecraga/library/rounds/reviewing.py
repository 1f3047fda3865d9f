"""`review`: what to label next, and the labels that look wrong. It never changes the library."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from vecraga.errors import UsageError
from vecraga.library.browse.listing import ShownLabel, shown_labels
from vecraga.library.core.contents import Contents
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.label_log import Label, label_over
from vecraga.raga.names import display_name

if TYPE_CHECKING:
    from vecraga.learning.guessing import Guesses
    from vecraga.library.rounds.stored_passages import Place

KINDS = ("raga", "singer")
_MOST_UNLABELLED_ITEMS = 4000
_MOST_SUGGESTIONS = 3
_LEAST_SUGGESTED = 0.05


@dataclass(frozen=True)
class Suggestion:
    name: str
    key: str | None
    """A raga's key, which `label` takes too."""
    probability: float


@dataclass(frozen=True)
class ReviewEntry:
    kind: str
    path: str
    recording: str
    start_s: float | None
    """With `end_s`, the span to label. Both are None for the whole recording."""
    end_s: float | None
    listen_start_s: float
    listen_end_s: float
    reason: str
    label: ShownLabel | None
    """The person's label that is in doubt; or, on what is to be labelled, a self-label."""
    suggestions: list[Suggestion]
    """From people's labels alone, and never from this passage's own."""


@dataclass(frozen=True)
class Review:
    to_label: list[ReviewEntry]
    doubtful: list[ReviewEntry]


def review(library: LibraryFolder, *, of: str | None = None, top: int = 10) -> Review:
    """Both lists hold up to `top` entries for ragas, then for singers, best first. `of` keeps one kind."""
    if of not in (None, *KINDS):
        raise UsageError(f"{of!r} cannot be reviewed. Use {' or '.join(KINDS)}.")
    if top < 1:
        raise UsageError("Ask for at least one entry.")
    contents = library.contents()
    found = [_review_kind(contents, kind, top) for kind in ([of] if of else KINDS)]
    return Review(
        [entry for each in found for entry in each.to_label],
        [entry for each in found for entry in each.doubtful],
    )


def _review_kind(contents: Contents, kind: str, top: int) -> Review:
    from vecraga.learning.guessing import Guesses, taught
    from vecraga.learning.review import doubtful_labels, next_to_label
    from vecraga.library.rounds.stored_passages import fit_of, stored_passages

    if (stored := stored_passages(contents, kind, _sample(contents, kind))) is None:
        return Review([], [])
    passages, places, given, fit = stored.passages, stored.places, stored.given, fit_of(contents, kind)
    guesses = taught(fit, passages, given)(passages)
    to_label = []
    for row, alike in next_to_label(passages, given, guesses.probabilities[:, 0], top=top):
        suggestions = _suggestions(kind, Guesses(guesses.names[row], guesses.probabilities[row]))
        to_label.append(
            _entry(contents, kind, places[row], _why_label(kind, alike, suggestions), suggestions)
        )
    doubtful = []
    for row, others_say in doubtful_labels(fit, passages, given)[:top]:
        suggestions = _suggestions(kind, others_say)
        reason = f"Without this label, it is taken for {suggestions[0].name}."
        doubtful.append(_entry(contents, kind, places[row], reason, suggestions))
    return Review(to_label, doubtful)


def _sample(contents: Contents, kind: str) -> list[str]:
    """Every recording with a person's label, and enough of the others to show where the large clusters are."""
    labels, room, ids = contents.labels(kind=kind), _MOST_UNLABELLED_ITEMS, []
    present = contents.present.sort_by("recording")  # ids are hashes, so this order is a fair sample
    columns = (present[name].to_pylist() for name in ("recording", "items_start", "items_stop"))
    for id_, start, stop in zip(*columns, strict=True):
        is_labelled = not all(label.is_self_label for label in labels.get(id_, []))
        if is_labelled or room > 0:
            ids.append(id_)
            room -= 0 if is_labelled else stop - start
    return ids


def _why_label(kind: str, alike: int, suggestions: list[Suggestion]) -> str:
    company = (
        f"{alike} other unlabelled item(s) sound like it" if alike else "Nothing else sounds much like it"
    )
    if suggestions and suggestions[0].probability > 0.5:
        return f"{company}; a label would settle whether it is {suggestions[0].name}."
    return f"{company}, and its {kind} is not known."


def _suggestions(kind: str, guesses: Guesses) -> list[Suggestion]:
    return [
        Suggestion(display_name(name), name, p) if kind == "raga" else Suggestion(name, None, p)
        for name, p in zip(guesses.names.tolist(), guesses.probabilities.tolist(), strict=True)
        if p >= _LEAST_SUGGESTED
    ][:_MOST_SUGGESTIONS]


def _entry(
    contents: Contents, kind: str, place: Place, reason: str, suggestions: list[Suggestion]
) -> ReviewEntry:
    id_ = place.recording
    label: Label | None = place.label or label_over(contents.labels([id_]).get(id_, []), kind, place.span)
    start_s, end_s = (None, None) if place.is_whole else place.span
    return ReviewEntry(
        kind,
        contents.locations([id_])[id_].paths[0],
        id_,
        start_s,
        end_s,
        *place.typical,
        reason,
        shown_labels([label], contents.recordings([id_])[id_])[0] if label else None,
        suggestions,
    )
