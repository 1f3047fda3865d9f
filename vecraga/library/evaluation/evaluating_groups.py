"""How well `discover` would group a library's labelled items, if it were not told their labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vecraga.learning.cluster_scores import ClusterScores, cluster_scores
from vecraga.learning.discovery_lessons import Encoder, Sample
from vecraga.learning.grouping import Options, find_groups
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label, label_over
from vecraga.library.discovery.group_candidates import Candidate, Candidates
from vecraga.library.discovery.group_samples import sample_windows


def score_grouping(
    contents: Contents, kind: str, labels: Sequence[Label], options: Options
) -> ClusterScores | None:
    """Asks for as many groups as there are names. None unless the labels cover items of two names."""
    source, recordings = (
        Candidates(contents, kind),
        contents.recordings({label.recording for label in labels}),
    )
    items = contents.items(recordings.values())
    named = [
        (Candidate(recordings[label.recording], item), label.values[0])
        for label in labels
        for item in items[label.recording]
        if label_over([label], kind, item.span)
    ]
    vectors = source.vectors([candidate for candidate, _ in named])
    kept = [(*pair, vector) for pair, vector in zip(named, vectors, strict=True) if vector is not None]
    if (count := len({name for _, name, _ in kept})) < 2:
        return None
    candidates, truth, vectors = map(list, zip(*kept, strict=True))
    sample = partial(_without_labels, source, candidates, options.seed)
    found = find_groups(np.array(vectors), sample, replace(options, k=count), kind=kind)
    return cluster_scores(found.vectors, np.array(truth), found.groups)


def _without_labels(
    source: Candidates, candidates: list[Candidate], seed: int, encoder: Encoder | None
) -> Sample:
    sample = sample_windows(source, candidates, seed, encoder)
    return replace(sample, labelled=sample.labelled[:0])
