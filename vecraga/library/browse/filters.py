"""Choosing recordings by their labels, predictions and paths, without building each one's entry."""

import json
import os
from collections.abc import Callable
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from vecraga.audio.windows import Span
from vecraga.library.browse.predicting import all_predictions
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import METADATA, label_over
from vecraga.library.labels.singer_names import singer_key
from vecraga.library.labels.spelling import names_raga
from vecraga.raga.names import parse_tradition


def matching(
    contents: Contents,
    *,
    raga: str | None = None,
    singer: str | None = None,
    tradition: str | None = None,
    labelled: bool | None = None,
    search: str | None = None,
) -> list[str]:
    """The ids of the recordings that pass every filter, by path."""
    of_tradition = f"{parse_tradition(tradition)}/" if tradition else ""
    ids = contents.files_of().select(["path", "recording"]).sort_by("path")["recording"].unique().to_pylist()
    kept = []
    if raga is not None:
        kept.append(_named(contents, "raga", lambda key: names_raga(raga, key, tradition)))
    if singer is not None:
        kept.append(_named(contents, "singer", lambda name: singer_key(name) == singer_key(singer)))
    if of_tradition:
        stated = {id_: f"{labels[0].values[0]}/" for id_, labels in contents.labels(kind="tradition").items()}
        by_raga = _named(contents, "raga", lambda key: key.startswith(of_tradition)) - stated.keys()
        kept.append(by_raga | {id_ for id_, own in stated.items() if own == of_tradition})
    if labelled is not None:
        with_label = {*contents.labels(kind="raga"), *contents.labels(kind="singer")}
        kept.append(with_label if labelled else set(ids) - with_label)
    if search:
        kept.append(_containing(contents, singer_key(search)))
    chosen = set.intersection(*kept) if kept else None
    return ids if chosen is None else [id_ for id_ in ids if id_ in chosen]


def _named(contents: Contents, kind: str, is_wanted: Callable[[str], bool]) -> set[str]:
    """The recordings with such a label, or with such a prediction for an item that has no label."""
    is_wanted, labels = cache(is_wanted), contents.labels(kind=kind)
    found = {
        id_ for id_, own in labels.items() if any(is_wanted(value) for label in own for value in label.values)
    }
    predicted = all_predictions(contents, [kind])
    values = predicted["raga_key" if kind == "raga" else "singer_name"]
    wanted = [value for value in values.drop_null().unique().to_pylist() if is_wanted(value)]
    hits = predicted.filter(pc.is_in(values, pa.array(wanted, values.type))).select(
        ["recording", "start_s", "end_s"]
    )
    for id_, start_s, end_s in zip(*hits.to_pydict().values(), strict=True):
        if not label_over(labels.get(id_, []), kind, Span(start_s, end_s)):
            found.add(id_)
    return found


def _containing(contents: Contents, folded: str) -> set[str]:
    """The recordings with this text in a path, a tag or a sheet's metadata."""
    files = contents.files_of().select(["recording", "path", "tags"]).to_pydict().values()
    found = {
        id_
        for id_, path, tags in zip(*files, strict=True)
        if folded in singer_key("\0".join([os.fsdecode(path), *json.loads(tags).values()]))
    }
    for kind in contents.label_log["kind"].unique().to_pylist():
        if kind.startswith(METADATA):
            for id_, labels in contents.labels(kind=kind).items():
                if any(folded in singer_key(label.values[0]) for label in labels):
                    found.add(id_)
    return found
