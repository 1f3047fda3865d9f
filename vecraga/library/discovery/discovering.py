"""`discover`: group the items that nobody has named, by raga or by singer."""

from collections import Counter
from functools import partial

import numpy as np

from vecraga.errors import UsageError, VecragaError
from vecraga.learning.discovery_lessons import Encoder
from vecraga.learning.grouping import Options, find_groups
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.core.operations import Operation
from vecraga.library.core.references import WINDOW_KIND
from vecraga.library.discovery.group_candidates import Candidate, Candidates
from vecraga.library.discovery.group_descriptions import CANDIDATES_PER_VOTER, describe_groups, nearest_name
from vecraga.library.discovery.group_records import Discovery
from vecraga.library.discovery.group_samples import sample_windows
from vecraga.library.discovery.groups import as_discovery
from vecraga.library.discovery.stored_groups import Run, save_run, state_of


def discover(
    library: LibraryFolder,
    *,
    k: int | None = None,
    of: str = "raga",
    method: str = "kmeans",
    space: str | Encoder = "neighbours",
    threshold: float | None = None,
    only_new: bool = False,
    tradition: str | None = None,
    seed: int = 0,
) -> Discovery:
    """Group the items that have no person's label of the kind `of`: "raga" or "singer".

    Without `k` the number of groups is estimated. `only_new` leaves out the items that are already recognised.
    `method` is kmeans, threshold, hdbscan, umap or tsne. `space` is neighbours, plain, paper, improved, or the
    settings of an encoder.
    The groups are kept until the next run, and `label("group:3", raga=...)` names one.
    """
    if of not in WINDOW_KIND:
        raise UsageError(f"Groups are of raga or of singer, not of {of!r}.")
    options = Options(k, method, space, threshold, seed)
    source = Candidates(library.contents(), of, tradition)
    candidates, vectors, left_out = source.unlabelled()
    if only_new:
        answers = source.answers(candidates, top=CANDIDATES_PER_VOTER)
        rows = [row for row, answer in enumerate(answers) if nearest_name([answer])["new"]]
        left_out += Counter(recognised=len(candidates) - len(rows))
        candidates, vectors = [candidates[row] for row in rows], vectors[rows]
    if k and k > len(candidates) > 0:
        raise VecragaError(
            f"{k} groups were asked for, but there are only {len(candidates)} item(s) to group"
            f"{left_out_text(left_out)}. Ask for fewer, or leave the number out to have it estimated."
        )
    found = find_groups(vectors, partial(sample_windows, source, candidates, seed), options, kind=of)
    order = np.lexsort((-found.similarities, found.groups, found.groups < 0))
    members: list[list[Candidate]] = [[] for _ in range(found.groups.max(initial=-1) + 1)]
    for row in order[: np.count_nonzero(found.groups >= 0)]:
        members[found.groups[row]].append(candidates[row])
    run = Run(
        {"of": of, "method": method, "seed": seed, "left_out": dict(left_out)},
        np.array([candidates[row].recording.id for row in order], bytes),
        np.array([state_of(candidates[row].item, of) for row in order], np.float64).reshape(-1, 3),
        found.groups[order].astype(np.int32),
        found.similarities[order].astype(np.float32),
        describe_groups(source, members),
    )
    with Operation(library, "discover").change() as change:
        run = save_run(change, run, found.vectors[order])
        change.summary = f"{len(members)} group(s) by {of} among {len(candidates)} item(s)"
    return as_discovery(source.contents, run)


def left_out_text(left_out: dict[str, int]) -> str:
    reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
    return f" (left out: {reasons})" if reasons else ""
