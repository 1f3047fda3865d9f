"""`reproduce discovery`: the experiment of Singh, Gupta and Arora (arXiv:2411.18611) on a library's ragas."""

from collections.abc import Callable, Collection, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError
from vecraga.learning.discovery import Options, encode, group_windows, mine_pairs
from vecraga.learning.discovery_lessons import PAPER, SHIFT_S, Sample
from vecraga.learning.paper_tables import CLUSTERERS, METRICS, cluster_windows, confusion_table, metric_row
from vecraga.learning.ragas import shipped_model
from vecraga.numerics import at_most
from vecraga.operations.discover import LABELLED_WINDOWS, VIEWS
from vecraga.operations.raga_examples import Window, embed_windows, load_examples, model_fitter
from vecraga.raga.embedding import CNN_LSTM, CONTOUR, OwnModel
from vecraga.raga.names import is_name_of, unambiguous_name
from vecraga.results import Reproduction, ScoreTable
from vecraga.runtime.extras import require_extra
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import Passage
from vecraga.state.splits import split_groups, true_labels, used_in_fitting


class _Part(NamedTuple):
    """Labelled passages, with their windows as the paper's model embeds them."""

    passages: list[Passage]
    windows: list[list[Window]]
    embedded: list[np.ndarray]

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.windows)), list(map(len, self.windows)))

    @property
    def truth(self) -> np.ndarray:
        return np.array([unambiguous_name(each.raga) for own in self.windows for each in own])

    @property
    def k(self) -> int:
        return len({own[0].raga for own in self.windows})

    def only(self, chosen: np.ndarray) -> _Part:
        return _Part(
            list(compress(self.passages, chosen)),
            list(compress(self.windows, chosen)),
            list(compress(self.embedded, chosen)),
        )

    def size(self) -> str:
        recordings = len({each.recording for each in self.passages})
        return f"{self.k} ragas, {recordings} recordings, {len(self.owners)} windows"


def reproduce_discovery(
    state: LibraryState,
    novel: Sequence[str],
    known: Sequence[str],
    *,
    model: str,
    epochs: int | None,
    width: float | None,
    seed: int,
    device: str,
    on_progress: Callable[[str], None],
) -> Reproduction:
    if model not in (CNN_LSTM, CONTOUR):
        raise UsageError(f"There is no model {model!r}: choose from {CNN_LSTM}, {CONTOUR}.")
    options = Options(seed=seed)
    labels = true_labels(state, "raga")
    novel_keys, known_keys = _chosen({label.values[0] for label in labels}, novel, known)
    require_extra("umap", "The paper's Table I")
    fit, device = model_fitter(model, epochs=epochs, width=width, device=device)

    on_progress("Loading the labelled recordings")
    labels = [label for label in labels if label.values[0] in novel_keys | known_keys]
    examples, notes = load_examples(state, labels, with_chroma=model == CNN_LSTM)
    names, ids = examples.ragas, examples.ids
    is_novel = np.isin(names, list(novel_keys))
    if min(len(set(names[is_novel])), len(set(names[~is_novel]))) < 2:
        raise VecragaError("\n".join(["Two novel and two known ragas need a recording with melody.", *notes]))
    is_trained, is_tested = examples.split(split_groups(state, examples.contours, {}), set(), ~is_novel)

    training = examples.windows_of(is_trained)
    on_progress(f"Training the {model} model on {len(training)} windows, on {device}")
    extractor = OwnModel.of(model, fit(training), ())
    embedded = [embed_windows(extractor, own) for own in examples.windows]
    new, trained, tested = (
        _Part(*examples, embedded).only(chosen) for chosen in (is_novel, is_trained, is_tested)
    )
    on_progress("Training the encoder, and clustering")
    spaces = {
        "baseline": np.vstack(new.embedded),
        "proposed": _encoded(extractor, new, trained, options.seed),
    }
    tables = [_table(f"Table I: novel, {new.size()}", new, spaces, model, seed)]
    if tested.k > 1:
        title = f"Table II: known and held out, {tested.size()}"
        tables.append(_table(title, tested, {"baseline": np.vstack(tested.embedded)}, model, seed))
    else:
        notes.append("There is no Table II: it needs two known ragas with two recordings each.")
    groups = cluster_windows(spaces["proposed"], new.k, method="kmeans", seed=seed)
    tables.append(
        confusion_table("Figure 2: novel windows by matched group, k-means, proposed", new.truth, groups)
    )
    notes.append(f"The {model} model was trained on {trained.size()}.")
    seen = used_in_fitting(state, examples.contours, or_shipped=model == CONTOUR)
    return Reproduction(tables, notes + _advantages(novel_keys, seen & set(ids[~is_trained]), model))


def _chosen(labelled: set[str], novel: Sequence[str], known: Sequence[str]) -> tuple[set[str], set[str]]:
    """The keys of the novel ragas and of the known ones, which by default are all the others."""

    def key_of(name: str) -> str:
        found = [key for key in labelled if is_name_of(name, key)]
        if len(found) != 1:
            choices = ", ".join(sorted(map(unambiguous_name, found or labelled))) or "none"
            raise UsageError(
                f"{name!r} is not exactly one of the ragas that a person has labelled: {choices}."
            )
        return found[0]

    novel_keys = set(map(key_of, novel))
    known_keys = set(map(key_of, known)) or labelled - novel_keys
    if both := novel_keys & known_keys:
        raise UsageError(f"{unambiguous_name(min(both))} cannot be both novel and known.")
    if min(len(novel_keys), len(known_keys)) < 2:
        raise UsageError("Name two labelled ragas or more as --novel, and leave two or more to be known.")
    return novel_keys, known_keys


def _encoded(extractor: OwnModel, new: _Part, trained: _Part, seed: int) -> np.ndarray:
    """The novel windows after the paper's encoder, which sees none of their labels."""
    viewed = at_most([window for own in new.windows + trained.windows for window in own], VIEWS)
    # Only the start moves, because the recording may end with the window.
    later = [
        each._replace(span=Span(each.span.start_s + min(SHIFT_S, each.span.duration_s / 3), each.span.end_s))
        for each in viewed
    ]
    views = np.stack([embed_windows(extractor, viewed), embed_windows(extractor, later)], axis=1)
    labelled = np.random.default_rng(seed).permutation(np.vstack(trained.embedded))[:LABELLED_WINDOWS]
    sample = Sample(np.vstack(new.embedded), new.owners, labelled, views)
    return encode([mine_pairs(sample, PAPER, np.arange(len(new.windows)), seed=seed)], [sample.windows])[0]


def _table(title: str, part: _Part, spaces: dict[str, np.ndarray], model: str, seed: int) -> ScoreTable:
    """The paper's methods in each space; then `discover`, which groups whole passages, scored on the same windows."""
    rows = {
        f"{name}, {side}": metric_row(
            vectors, part.truth, cluster_windows(vectors, part.k, method=method, seed=seed)
        )
        for method, name in CLUSTERERS.items()
        for side, vectors in spaces.items()
    }
    ours = [each.windows.vectors for each in part.passages]
    for name, windows in {
        f"discover, on the {model} model": part.embedded,
        "discover, the default": ours,
    }.items():
        found = group_windows(windows, Options(part.k, seed=seed), kind="raga")
        rows[name] = metric_row(
            found.vectors[part.owners], part.truth, found.groups[part.owners], pooled=True
        )
    return ScoreTable(title, tuple(METRICS.values()), rows)


def _advantages(novel_keys: Collection[str], seen: Collection[str], model: str) -> list[str]:
    """What the shipped model knew beforehand, which a reader of the tables must be told."""
    flattered = "every row" if model == CONTOUR else "the default"
    notes = []
    if heard := sorted(unambiguous_name(key) for key in novel_keys if key in shipped_model().recorded):
        notes.append(
            f"The shipped model was trained on recordings of {', '.join(heard)}. That flatters {flattered}."
        )
    if seen:
        notes.append(
            f"A raga model was fitted on {len(seen)} of the recordings tested. That flatters {flattered}."
        )
    return notes
