"""What must stay on one side of a split, and what a model has already heard."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from vecraga.errors import UsageError
from vecraga.learning.splits import joined_groups
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import METADATA
from vecraga.library.evaluation.same_performance import performance_groups
from vecraga.raga.fingerprint import was_fitted_on

Columns = dict[str, dict[str, set[str]]]
"""By column, then by recording, its values."""


def contours_of(contents: Contents, ids: Collection[str]) -> dict[str, np.ndarray]:
    recordings = contents.recordings(ids)
    return {id_: contents.heard(recording).arrays["cents"].copy() for id_, recording in recordings.items()}


def column_values(contents: Contents, name: str) -> dict[str, set[str]]:
    """Each recording's values in a sheet's column, a kind of label, an audio tag, or `folder`."""
    labelled: Columns = defaultdict(lambda: defaultdict(set))
    for recording, labels in contents.labels().items():
        for label in labels:
            if not label.is_self_label:
                labelled[label.kind.removeprefix(METADATA).casefold()][recording].update(label.values)
    from_files: Columns = defaultdict(dict)
    for recording, location in contents.locations().items():
        from_files["folder"][recording] = {str(Path(path).parent) for path in location.paths}
        for tag, value in location.tags.items():
            from_files[tag.casefold()][recording] = {value}
    columns = from_files | labelled
    if name.strip().casefold() not in columns:
        raise UsageError(f"This library has no column {name!r}. It has: {', '.join(sorted(columns))}.")
    return columns[name.strip().casefold()]


def split_groups(
    contents: Contents, contours: Mapping[str, np.ndarray], column: Mapping[str, set[str]]
) -> dict[str, int]:
    """A number per recording, shared by those of one performance or with a value of `column` in common."""
    performances, sharing = performance_groups(contents, contours), defaultdict(list)
    for index, id_ in enumerate(contours):
        for value in [performances[id_], *(text.casefold() for text in column.get(id_, ()))]:
            sharing[value].append(index)
    return dict(zip(contours, joined_groups(len(contours), sharing.values()).tolist(), strict=True))


def heard_in_fitting(
    contents: Contents, contours: Mapping[str, np.ndarray], *, or_shipped: bool = False
) -> set[str]:
    """The recordings that the library's raga model was fitted on, or the shipped one if asked."""
    model = contents.recipe.raga_model
    found = set(contours).intersection(model.fitted_on if model else ())
    if or_shipped or model is None or model.starts_from_shipped:
        found.update(id_ for id_, cents in contours.items() if was_fitted_on(cents))
    return found
