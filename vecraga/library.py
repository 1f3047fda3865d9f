"""The Python API. The commands and the page call only this.

Each method hands over to the module of its verb in `operations`. That is imported on first use, so that a
quick command does not wait for the models.
"""

import builtins
import dataclasses
import io
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import ArrayLike

from vecraga.arguments import PathLike, as_paths, asked_span, checked_s, one_or_more, optional_s
from vecraga.audio.in_memory import Audio
from vecraga.errors import VecragaError
from vecraga.learning.discovery_lessons import EncoderSettings
from vecraga.results import (
    CheckReport,
    Contour,
    Discovery,
    Duplicate,
    Entry,
    Evaluation,
    ExportReport,
    HistoryEntry,
    IngestProgress,
    IngestReport,
    LabelReport,
    LearnReport,
    MapPoint,
    Overview,
    PhraseMatch,
    QueryResult,
    RagaList,
    RecordingDetail,
    RemoveReport,
    Reproduction,
    Review,
    ShownLabel,
    Track,
    TrainingReport,
    Transcription,
)
from vecraga.state.labels import KINDS
from vecraga.state.library_state import LibraryState, absolute, require_library
from vecraga.state.targets import id_of
from vecraga.store.commits import locked
from vecraga.store.manifest import holds_library

type Paths = PathLike | Iterable[PathLike]


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


class Library:
    """A folder of analysed recordings and their labels.

    Each method sees the latest commit, and several processes may use one library at once. Where a method takes
    the path of a recording in the library, its id or "recording:ID" serves too. `Audio` may also be an open file
    or `(samples, sample_rate)`. What cannot be done at all raises `VecragaError`; where part of the work can go
    on, the result lists the problems.
    """

    def __init__(
        self, folder: PathLike | None = None, *, on_update: Callable[[str], None] = _to_stderr
    ) -> None:
        """`folder` defaults to `$VECRAGA_INDEX`, else `./indexes`. Only `ingest` creates it.

        After an upgrade, the first method that needs vectors recomputes them, and reports to `on_update`.
        """
        self.folder = absolute(folder or os.environ.get("VECRAGA_INDEX") or "indexes")
        self._is_named, self._on_update = folder is not None, on_update
        self._state = LibraryState.empty(self.folder)

    def __repr__(self) -> str:
        return f"Library({str(self.folder)!r})"

    @property
    def exists(self) -> bool:
        return holds_library(self.folder)

    def require(self) -> Path:
        """The folder. Raises unless it holds a library."""
        return require_library(self.folder)

    def state(self) -> LibraryState:
        """The stored tables as of the latest commit. Raises if there is no library. Its interface may change."""
        self._state = self._state.latest()
        return self._state

    def _updated_state(self) -> LibraryState:
        if (state := self.state()).outdated:
            from vecraga.operations.update import update

            try:
                update(state, self._on_update)
            except VecragaError as error:  # a read-only library still answers for what is current
                self._on_update(f"The stored results could not be updated. {error}")
        return self.state()

    # Adding and removing

    def ingest(
        self,
        paths: Paths,
        *,
        labels: PathLike | None = None,
        pattern: str | None = None,
        singer_from_tags: bool = False,
        tradition: str | None = None,
        recipe: str | None = None,
        separate: bool = False,
        pitch_tracks: bool = False,
        refresh: bool = False,
        workers: int | None = None,
        device: str = "auto",
        cluster: str | None = None,
        replace: bool = False,
        on_progress: Callable[[IngestProgress], None] = lambda progress: None,
    ) -> IngestReport:
        """Add files and folders, creating the library if need be. Only new audio is analysed.

        A bad file is reported and the rest goes on. Finished work is kept on `KeyboardInterrupt`.

        Labels come from the sheet `labels`, from a `pattern` such as "{singer}/{raga}/*", from the artist tag
        with `singer_from_tags`, and from `tradition`. `recipe="thesis"` describes voices as the thesis does,
        and `separate` puts Spleeter before the voice network; the library remembers either. Of a dataset's
        piece with both audio and a pitch track, `pitch_tracks` takes the track. `refresh` analyses again what
        other models analysed, and retries skipped files. `cluster` is the address of a Dask scheduler, whose
        workers must see the files at the same paths. With `replace`, the labels also replace those of a higher rank.
        """
        from vecraga.operations.ingest import ingest
        from vecraga.operations.intake import IngestOptions

        options = IngestOptions(
            Path(labels).expanduser() if labels else None,
            pattern,
            singer_from_tags,
            tradition,
            recipe,
            separate,
            pitch_tracks,
            refresh,
            workers,
            device,
            cluster,
            replace,
        )
        return ingest(self.folder, as_paths(paths), options, on_progress, self._on_update)

    def remove(
        self,
        targets: Paths,
        *,
        purge: bool = False,
        confirm: Callable[[builtins.list[str]], bool] = lambda paths: True,
    ) -> RemoveReport:
        """Take out the recordings at these files or folders, if `confirm` agrees to their paths.

        Their files, labels and analysis are kept. A recording with a copy elsewhere stays, under that path.
        Only an `ingest` that names the file itself brings one back. `purge` erases their paths, labels and
        analysis for good, also if they were removed before.
        """
        from vecraga.operations.purge import erase
        from vecraga.operations.remove import remove

        return (erase if purge else remove)(self.state(), as_paths(targets), confirm)

    # Asking about audio

    def query(
        self,
        path: Audio,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
        tonic: str | float | None = None,
        tradition: str | None = None,
        top: int = 5,
        with_contour: bool = False,
        quick: bool = False,
        device: str = "auto",
    ) -> QueryResult:
        """The tonic, raga, singer and timeline of a file or a span of it, and the `top` similar recordings.

        It works without a library too, with the shipped ragas alone. `tonic` is a note ("C#3") or in Hz.
        `quick` leaves out the evidence and the renditions, which take most of the time on a long concert.
        """
        from vecraga.operations.query import query

        state, asked = self._state_if_any(), asked_span(start_s, end_s)
        return query(
            state,
            path,
            asked,
            tonic=tonic,
            tradition=tradition,
            top=top,
            with_contour=with_contour,
            quick=quick,
            device=device,
        )

    def plot(self, path: Audio, to: PathLike, **options: Any) -> QueryResult:
        """`query` with these options, and its timeline, contour and svaras drawn as a .png, .svg or .pdf file."""
        from vecraga.formats.pictures import draw_query, picture_path

        picture = picture_path(to)
        result = self.query(path, with_contour=True, **options)
        assert result.contour is not None
        draw_query(result, result.contour, picture)
        return dataclasses.replace(result, contour=None)

    def find(
        self,
        path: Audio | None = None,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
        svaras: str | None = None,
        top: int = 10,
        within: PathLike | None = None,
        device: str = "auto",
    ) -> builtins.list[PhraseMatch]:
        """Where a phrase occurs, in any key, best first. It is a file, a span of one, or typed `svaras`.

        `within` limits the search to one recording or folder. A clip with no melody has no match.
        """
        from vecraga.operations.find import find

        asked = None if (start_s, end_s) == (None, None) else asked_span(start_s, end_s)
        return find(self._updated_state(), path, asked, svaras, top=top, within=within, device=device)

    def transcribe(
        self,
        path: Audio,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
        tonic: str | float | None = None,
        raga: str | None = None,
        tradition: str | None = None,
        device: str = "auto",
    ) -> Transcription:
        """The svaras sung in a file or a span of it. It takes pitch tracks too, and needs no library.

        `raga` favours that raga's svaras and gives their spelling; otherwise the likeliest raga spells them.
        """
        from vecraga.operations.transcribe import transcribe

        state, asked = self._state_if_any(), asked_span(start_s, end_s)
        return transcribe(state, path, asked, tonic=tonic, raga=raga, tradition=tradition, device=device)[0]

    def _state_if_any(self) -> LibraryState:
        # A folder that was named and is not there is a mistake.
        is_missing = not self.exists and (self.folder.is_dir() or not self._is_named)
        return LibraryState.empty(self.folder) if is_missing else self._updated_state()

    # Discovering groups

    def discover(
        self,
        *,
        k: int | None = None,
        of: str = "raga",
        method: str = "kmeans",
        space: str | EncoderSettings = "neighbours",
        threshold: float | None = None,
        only_new: bool = False,
        tradition: str | None = None,
        vectors: Any = None,
        seed: int = 0,
        plot: PathLike | None = None,
    ) -> Discovery:
        """Group the items that have no person's label of the kind `of`, "raga" or "singer"; or all, by "composition".

        Without `k` the number of groups is estimated. `method` is kmeans, threshold, hdbscan, umap or tsne.
        `space` is neighbours, plain, paper, improved, or an encoder's settings. `only_new` leaves out the items
        that are recognised. `plot` names a file for the map. The groups are kept until the next run, and
        `label("group:3", raga=...)` names one. `vectors` is a table of another model's, as for `evaluate`.
        """
        from vecraga.learning.discovery import Options
        from vecraga.operations.discover import discover

        if plot:
            from vecraga.formats.pictures import picture_path

            picture_path(plot)
        options = Options(k, method, space, threshold, seed)
        found = discover(
            self._updated_state(),
            of,
            options,
            only_new=only_new,
            tradition=tradition,
            vectors=vectors,
            on_progress=self._on_update,
        )
        if plot and (found.clusters or found.ungrouped):
            self.draw_groups(plot)
        return found

    def groups(self) -> Discovery | None:
        """What the last `discover` found, with what has happened to each group since. None before the first."""
        from vecraga.operations.groups import last_groups

        return last_groups(self.state())

    def group_map(self) -> builtins.list[MapPoint]:
        """A place on a plane for each item of the last `discover`. Items that sound alike lie close together."""
        from vecraga.operations.groups import group_map

        return group_map(self.state())

    def draw_groups(self, path: PathLike) -> Path:
        """Draw `group_map` as a .png, .svg or .pdf file."""
        from vecraga.formats.pictures import draw_groups, picture_path

        picture, found, points = picture_path(path), self.groups(), self.group_map()
        if found is None or not points:
            raise VecragaError("There are no groups to draw.")
        draw_groups(found, points, picture)
        return picture

    def leave_group(self, group: int, recording: PathLike, start_s: float) -> None:
        """Take a member out of its group, so that it does not have the group's name, now or later."""
        from vecraga.operations.groups import leave_group

        leave_group(self.require(), group, id_of(self.state(), recording), checked_s(start_s))

    # Labelling

    def label(
        self,
        targets: Paths,
        *,
        raga: str | None = None,
        tradition: str | None = None,
        singer: str | Sequence[str] = (),
        tonic: str | float | None = None,
        content: str | None = None,
        fields: Mapping[str, str] | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        item: int | None = None,
        replace: bool = False,
        dry_run: bool = False,
    ) -> LabelReport:
        """Label files, folders or a discovered group ("group:3"), wholly or from `start_s` to `end_s`.

        Give several singers for a duet. `content` is vocal, instrumental, speech or silence. `fields` are
        such as `{"title": "Vatapi"}`; an empty one is cleared. `item` stands for the span of a file's item, by
        its number. An end within 2 s of a cut snaps to it, and a span with a raga or a title becomes one item.

        A label replaces earlier ones of its own rank or a lower one, so a folder's leaves those given to single
        files. `replace` replaces those too. `dry_run` only reports what would happen.
        """
        from vecraga.operations.label import label
        from vecraga.operations.label_changes import ChangeOptions
        from vecraga.operations.label_requests import Request

        asked = Request(
            raga=raga,
            tradition=tradition,
            singers=one_or_more(singer or ()),
            tonic=tonic,
            content=content,
            metadata=dict(fields or {}),
            start_s=optional_s(start_s),
            end_s=optional_s(end_s),
        )
        return label(self.require(), as_paths(targets), asked, item, ChangeOptions(replace, dry_run))

    def clear_labels(
        self,
        targets: Paths,
        *,
        kinds: str | Sequence[str] = KINDS,
        start_s: float | None = None,
        end_s: float | None = None,
        item: int | None = None,
        dry_run: bool = False,
    ) -> LabelReport:
        """Take away the labels of these kinds, whoever gave them. On a group, direct labels stay.

        A kind may also be a field's name, or "item", which goes back to automatic cuts.
        """
        from vecraga.operations.label import clear_labels
        from vecraga.operations.label_changes import ChangeOptions
        from vecraga.operations.label_requests import Request

        asked = Request(start_s=optional_s(start_s), end_s=optional_s(end_s))
        return clear_labels(
            self.require(), as_paths(targets), one_or_more(kinds), asked, item, ChangeOptions(dry_run=dry_run)
        )

    def label_from(
        self,
        sheet: PathLike,
        *,
        target: PathLike | None = None,
        tradition: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
    ) -> LabelReport:
        """Import a sheet, a media file's chapters, a cue sheet or Audacity labels, or a folder of the last two.

        A bad row is reported, and the rest applied. Several rows for one file with no times are a song list,
        which is matched to its items in order, or not at all. `target` is the file of a list that names none.

        Of an exported sheet only the edited cells are applied. One that the library has changed too is a
        conflict, which is reported and left alone unless `replace` is given.
        """
        from vecraga.operations.label_changes import ChangeOptions
        from vecraga.operations.label_import import label_from

        file = as_paths(target)[0] if target else None
        return label_from(
            self._updated_state(),
            as_paths([sheet])[0].expanduser(),
            file,
            tradition,
            ChangeOptions(replace, dry_run),
        )

    def cut(
        self,
        target: PathLike,
        *,
        at_s: float | Sequence[float] = (),
        join_s: float | Sequence[float] = (),
        dry_run: bool = False,
    ) -> LabelReport:
        """Split a recording's items at the times `at_s`, and join them at the cuts nearest to `join_s`.

        Both together move a cut, and the labels on either side move with it. It is one operation for `undo`.
        These cuts outlast new models, and the other items stay as they are.
        """
        from vecraga.operations.cut import cut
        from vecraga.operations.label_changes import ChangeOptions

        at_s, join_s = (list(map(checked_s, one_or_more(each))) for each in (at_s, join_s))
        return cut(self._updated_state(), as_paths(target)[0], at_s, join_s, ChangeOptions(dry_run=dry_run))

    def copy_labels(
        self, source: PathLike, targets: Paths, *, replace: bool = False, dry_run: bool = False
    ) -> LabelReport:
        """Give `targets` the labels of `source`, as after editing a file. "recording:ID" may name replaced audio."""
        from vecraga.operations.label import copy_labels
        from vecraga.operations.label_changes import ChangeOptions

        return copy_labels(self.require(), Path(source), as_paths(targets), ChangeOptions(replace, dry_run))

    def rename(
        self,
        old: str,
        new: str,
        *,
        kind: str | None = None,
        tradition: str | None = None,
        dry_run: bool = False,
    ) -> LabelReport:
        """Give a singer or raga another name in every label, also on removed recordings. Two names may merge.

        `kind` is "singer" or "raga", for a name that is both. `tradition` settles both names. "A; B" splits a singer.
        """
        from vecraga.operations.label_changes import ChangeOptions
        from vecraga.operations.rename import rename

        return rename(self.require(), old, new, kind, tradition, ChangeOptions(dry_run=dry_run))

    def learn(
        self, *, rounds: int = 3, of: str | None = None, progress: Callable[[str], None] = lambda kind: None
    ) -> LearnReport:
        """Spread people's labels to the unlabelled audio that surely shares them, replacing earlier self-labels.

        `of` is content, singer or raga. `progress` is told each kind as work on it starts.
        """
        from vecraga.operations.learn import learn

        return learn(self._updated_state(), rounds, of, progress)

    def review(self, *, of: str | None = None, top: int = 10) -> Review:
        """What to label next, and the labels that look wrong: up to `top` of each for ragas and for singers."""
        from vecraga.operations.review import review

        return review(self._updated_state(), of, top)

    # The catalogue

    def list(
        self,
        *,
        raga: str | None = None,
        singer: str | None = None,
        tradition: str | None = None,
        labelled: bool | None = None,
        search: str | None = None,
    ) -> builtins.list[Entry]:
        """The recordings by path, each with the items that pass the filters.

        `raga` and `singer` may be part of a name. They match labels, then sure predictions, then guesses, in
        that order, as each item's `match` says. `labelled` keeps the items with, or without, a raga or singer
        label. Each word of `search` must be in a path, tag, label or field.
        """
        return self.list_page(
            raga=raga, singer=singer, tradition=tradition, labelled=labelled, search=search
        )[1]

    def duplicates(self, **filters: Any) -> builtins.list[Duplicate]:
        """The copies, re-encodings and excerpts that involve the recordings that pass the `filters` of `list`."""
        from vecraga.operations.duplicates import duplicates

        return duplicates(self._updated_state(), filters)

    def list_page(
        self, *, offset: int = 0, limit: int | None = None, **filters: Any
    ) -> tuple[int, builtins.list[Entry]]:
        """How many recordings pass the `filters` of `list`, and the entries of `limit` of them."""
        from vecraga.operations.browse import recordings_page

        return recordings_page(self._updated_state(), offset, limit, filters)

    def list_items(
        self, *, offset: int = 0, limit: int | None = None, **filters: Any
    ) -> tuple[int, builtins.list[Entry]]:
        """How many items pass the `filters` of `list`, and `limit` of them, each alone in its recording's entry."""
        from vecraga.operations.browse import items_page

        return items_page(self._updated_state(), offset, limit, filters)

    def recording(self, recording: PathLike) -> RecordingDetail:
        """The entry of a recording, and whether it can be played."""
        from vecraga.operations.browse import recording_detail

        return recording_detail(self._updated_state(), id_of(self.state(), recording))

    def contour(
        self,
        recording: PathLike,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
        max_points: int | None = None,
    ) -> Contour:
        """The stored pitch contour of a recording, thinned to `max_points` (a million)."""
        from vecraga.operations.browse import stored_contour

        return stored_contour(
            self.state(), id_of(self.state(), recording), asked_span(start_s, end_s), max_points
        )

    def open_sound(self, recording: PathLike) -> io.RawIOBase:
        """A recording as a seekable WAV file. Raises `NoAudio` if no file holds it now."""
        from vecraga.operations.browse import open_sound

        return open_sound(self.state(), id_of(self.state(), recording))

    def table(self, name: str, *, within: PathLike | None = None) -> pa.Table:
        """The "items", "windows", "labels" or "segments" of the library, or `within` one recording or folder."""
        from vecraga.operations.tables import table

        return table(self._updated_state(), name, within)

    def search(
        self, vectors: ArrayLike, *, by: str | None = None, top: int = 10, within: PathLike | None = None
    ) -> pa.Table:
        """The `top` nearest windows to each vector. `by` is "raga" or "voice", where the vectors do not show it."""
        from vecraga.operations.tables import search

        return search(self._updated_state(), vectors, by=by, top=top, within=within)

    def open_track(self, recording: PathLike, item: int) -> Track:
        """The item with this number, of a recording, as the tagged file that `export` writes."""
        from vecraga.operations.tracks import open_track

        return open_track(self._updated_state(), id_of(self.state(), recording), item)

    def info(self) -> Overview:
        """Totals, the names in use, and the files that were skipped."""
        from vecraga.operations.info import info

        return info(self.state())

    def ragas(self, *names: str, svaras: str | None = None, tradition: str | None = None) -> RagaList:
        """The catalogue of ragas, which is the same for every library; or those that a name may mean.

        Two names compare two ragas. `svaras`, such as "S R G P D", lists the ragas that have just those.
        """
        from vecraga.operations.ragas import list_ragas

        return list_ragas(names, svaras, tradition)

    def export(
        self,
        to: PathLike,
        *,
        format: str | None = None,
        by: str | None = None,
        raga: str | None = None,
        singer: str | None = None,
        search: str | None = None,
        guesses: bool = False,
        overwrite: bool = False,
    ) -> ExportReport:
        """Write a csv, jsonl or parquet file, or a folder of tracks, cue sheets, audacity labels or m3u playlists.

        `format` defaults to the file's suffix. Playlists are `by` raga, singer or group. `raga`, `singer` and
        `search` choose items as in `list`; tracks and playlists take guesses only with `guesses`. No file is
        replaced without `overwrite`, and your own audio never is. Raises if there is nothing to write.
        """
        from vecraga.operations.export import export

        state, filters = self._updated_state(), {"raga": raga, "singer": singer, "search": search}
        return export(state, to, format, by, overwrite=overwrite, guesses=guesses, **filters)

    def export_bytes(
        self, format: str = "csv", *, recording: PathLike | None = None, **filters: Any
    ) -> bytes:
        """What `export` would write to a csv or jsonl file, with the `filters` of `list`, or for one recording."""
        from vecraga.operations.export import export_bytes

        return export_bytes(self._updated_state(), format, recording, **filters)

    # Measuring and training

    def evaluate(
        self,
        of: str | Sequence[str] | None = None,
        *,
        group_by: str | None = None,
        split: Any = None,
        vectors: Any = None,
        shipped: bool = True,
        classifiers: bool = False,
        pictures: PathLike | None = None,
        method: str = "kmeans",
        space: str | EncoderSettings = "neighbours",
    ) -> Evaluation:
        """Five-fold cross-validation against people's direct labels: of "raga", "singer", "timeline", or all.

        A recording, its other encodings, and recordings with the same value of `group_by` share a fold. Without
        `shipped`, ragas are named from the library alone. `classifiers` adds the thesis's SVC, ANN and XGBoost.
        `pictures` is a folder for confusion matrices. `discover` is scored with this `method` and `space`.

        `split` replaces the folds: a column of "train" and "test", or a table with the column `split`. `vectors`
        is a table of another model's, as `export` writes. A table is a file or a data frame.
        """
        from vecraga.learning.discovery import Options
        from vecraga.operations.evaluate import Settings, evaluate

        settings = Settings(
            Options(method=method, space=space), group_by, shipped, classifiers, vectors, split
        )
        return evaluate(self._updated_state(), None if of is None else one_or_more(of), settings, pictures)

    def train_raga(
        self,
        model: str = "contour",
        *,
        switch: bool | None = None,
        epochs: int | None = None,
        width: float | None = None,
        group_by: str | None = None,
        device: str = "auto",
        on_progress: Callable[[str], None] = lambda message: None,
    ) -> TrainingReport:
        """Train a "contour" or "cnn-lstm" model on direct raga labels, holding out a quarter of the recordings.

        The library switches to it if its held-out F1 is higher, unless `switch` decides. The model "shipped"
        trains nothing, and goes back to the one that comes with vecraga. `width` scales the CNN-LSTM: 1 is the
        paper's, and the default is 1 on CUDA and 0.25 on the CPU.
        """
        from vecraga.operations.train import train_raga

        return train_raga(
            self._updated_state(),
            model,
            switch=switch,
            epochs=epochs,
            width=width,
            group_by=group_by,
            device=device,
            on_progress=on_progress,
        )

    def reproduce_discovery(
        self,
        novel: Sequence[str],
        *,
        known: Sequence[str] = (),
        model: str = "cnn-lstm",
        epochs: int | None = None,
        width: float | None = None,
        seed: int = 0,
        device: str = "auto",
        on_progress: Callable[[str], None] = lambda message: None,
    ) -> Reproduction:
        """The discovery paper's tables: train as `train_raga` does on the `known` ragas, and cluster the `novel`.

        By default all the other labelled ragas are known. The library does not change.
        """
        from vecraga.operations.reproduce_discovery import reproduce_discovery

        return reproduce_discovery(
            self._updated_state(),
            one_or_more(novel),
            one_or_more(known),
            model=model,
            epochs=epochs,
            width=width,
            seed=seed,
            device=device,
            on_progress=on_progress,
        )

    def reproduce_thesis(self, *, on_progress: Callable[[str], None] = lambda message: None) -> Reproduction:
        """The thesis's tables, from the audio of the recordings with singer or content labels."""
        from vecraga.operations.reproduce_thesis import reproduce_thesis

        return reproduce_thesis(self._updated_state(), on_progress)

    # History and repair

    def revision(self) -> int:
        """A number that grows with every change. It is quick enough to poll."""
        return self.state().snapshot.manifest.row_count("operations")

    def locked(self) -> AbstractContextManager[None]:
        """Inside this block only this thread can change the library, so what it has checked stays true."""
        return locked(self.require())

    def labels(self, recordings: PathLike | Iterable[PathLike]) -> dict[str, builtins.list[ShownLabel]]:
        """The labels in force on these recordings, by their ids."""
        from vecraga.operations.history import labels_in_force

        return labels_in_force(self.state(), as_paths(recordings))

    def history(self) -> builtins.list[HistoryEntry]:
        """Every operation that changed the library, oldest first."""
        from vecraga.operations.history import history

        return history(self.state())

    def undoable(self) -> HistoryEntry | None:
        """The operation that `undo` would take back."""
        from vecraga.operations.history import undoable

        return undoable(self.state())

    def undo(self, *, yes: bool = False, operation: int | None = None) -> HistoryEntry:
        """Take back the last operation that still stands, and return it. An ingest needs `yes`.

        With `operation`, only if that is its number: someone else may have changed the library since.
        """
        from vecraga.operations.history import undo

        return undo(self.require(), yes=yes, operation=operation)

    def redo(self) -> HistoryEntry:
        """Take back the last `undo`, and return the operation that stands again. Any other change ends the chance."""
        from vecraga.operations.history import redo

        return redo(self.require())

    def check(self, *, repair: bool = False) -> CheckReport:
        """Verify every file of the library against its checksum. `repair` rebuilds all that can be derived."""
        from vecraga.operations.check import check

        return check(self.folder, self.ingest, repair=repair)
