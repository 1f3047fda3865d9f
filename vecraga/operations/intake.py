"""The work queue of an ingest: workers identify each file and analyse new audio, and results are committed."""

import math
import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from vecraga.arguments import PathLike
from vecraga.audio.decode import Identity
from vecraga.audio.files import FoundFile
from vecraga.errors import AudioError, VecragaError, reason
from vecraga.formats.datasets import Piece
from vecraga.results import FileMessage, IngestProgress, IngestReport
from vecraga.runtime.devices import core_count, gpu_workers
from vecraga.runtime.jobs import ClusterPool, Job, JobRunner, LocalPool, Pool
from vecraga.state.corrections import corrections_lookup, corrections_of
from vecraga.state.embedding import Corrections, analyse_and_embed, embed
from vecraga.state.labels import Label
from vecraga.state.library_state import LibraryState, is_unchanged, recordings_in, where_versions
from vecraga.state.pipeline import identify_any
from vecraga.state.records import Embeddings, Features
from vecraga.state.transaction import Transaction

COMMIT_EVERY_S = 5.0


@dataclass(frozen=True)
class IngestOptions:
    """As in `Library.ingest`."""

    labels: PathLike | None = None
    pattern: str | None = None
    singer_from_tags: bool = False
    tradition: str | None = None
    recipe: str | None = None
    separate: bool = False
    pitch_tracks: bool = False
    refresh: bool = False
    workers: int | None = None
    device: str = "auto"
    cluster: str | None = None
    replace: bool = False


@dataclass(eq=False)
class _Arrival:
    """The files that hold one recording, or one file that holds none, on the way into the library."""

    files: list[tuple[FoundFile, dict[str, str]]]
    """Each with its tags."""
    identity: Identity | None = None
    corrections: Corrections | None = None
    analysis: tuple[Features, Embeddings] | None = None
    skipped_because: str | None = None

    @property
    def file(self) -> FoundFile:
        return self.files[0][0]


class Intake:
    def __init__(
        self,
        transaction: Transaction,
        state: LibraryState,
        options: IngestOptions,
        pieces: dict[Path, Piece],
        report: IngestReport,
    ) -> None:
        self._transaction, self._state, self._options = transaction, state, options
        self._pieces, self._report = pieces, report
        removed = state.removed.to_pylist()
        self._removed_rows = {row["path"]: row for row in removed}
        self._removed_ids = {row["recording"] for row in removed} - set(
            state.present["recording"].to_pylist()
        )
        self._cores = 1 if options.cluster else options.workers or core_count()
        analysed = (
            where_versions(state.analysed, state.pipeline.has_features) if options.refresh else state.analysed
        )
        self._known: set[str] = set(analysed["recording"].to_pylist())
        self._to_identify: deque[FoundFile] = deque()
        self._to_analyse: deque[_Arrival] = deque()
        self._new: dict[str, _Arrival] = {}
        self._finished: list[_Arrival] = []
        self._job_bytes: dict[Job, int] = {}
        self._left_files = self._left_bytes = 0

    def take_in(self, found: list[FoundFile], on_progress: Callable[[IngestProgress], None]) -> None:
        if not (files := self._files_to_open(found)):
            return
        # Largest first, so that no core is left with a long file at the end.
        self._to_identify.extend(sorted(files, key=lambda file: -file.stat.st_size))
        total_bytes = sum(map(_work_bytes, files))
        self._left_files, self._left_bytes = len(files), total_bytes
        runner, committed_at = JobRunner(self._pool(len(files))), time.monotonic()
        try:
            for _ in runner.run(self._next_job):
                under_way = sum(
                    job.share_done * self._job_bytes.get(job, 0) for job in runner.running.values()
                )
                done_bytes = total_bytes - self._left_bytes + int(under_way)
                on_progress(
                    IngestProgress(len(files) - self._left_files, len(files), done_bytes, total_bytes)
                )
                if time.monotonic() - committed_at > COMMIT_EVERY_S:
                    self._commit()
                    committed_at = time.monotonic()
        finally:
            self._commit()

    def _files_to_open(self, found: list[FoundFile]) -> list[FoundFile]:
        """The others are known by path, size and time, and are only counted."""
        rows, to_open = self._state.file_rows(file.path for file in found), []
        for file in found:
            row = rows.get(file.path)
            removed = self._removed_rows.get(bytes(file.path))
            if removed and not file.named and is_unchanged(removed, file.stat):
                self._report.removed_before += 1
            elif not row or not is_unchanged(row, file.stat):
                to_open.append(file)
            elif row["recording"] in self._known:
                self._report.unchanged += 1
            elif not row["skipped_because"] or self._options.refresh or file.named:
                to_open.append(file)
            elif file.should_be_audio:
                self._report.skipped_before.append(FileMessage(str(file.seen_as), row["skipped_because"]))
        return to_open

    def _pool(self, file_count: int) -> Pool:
        if self._options.cluster:
            return ClusterPool(self._options.cluster)
        return LocalPool(
            min(self._cores, file_count, gpu_workers() if self._options.device == "cuda" else self._cores)
        )

    def _next_job(self) -> Job | None:
        if self._to_analyse:
            return self._analysis_job(self._to_analyse.popleft())
        if not self._to_identify:
            return None
        file = self._to_identify.popleft()
        failed = partial(self._failed, _Arrival([(file, {})]))
        return Job(identify_any, (file.path,), partial(self._identified, file), failed)

    def _identified(self, file: FoundFile, identity: Identity) -> None:
        arrival = _Arrival([(file, identity.tags)], identity)
        was_here = self._removed_rows.get(bytes(file.path), {}).get("recording") == identity.recording
        if not file.named and (was_here or identity.recording in self._removed_ids):
            self._report.removed_before += 1
            self._finish(arrival, record=False)
        elif twin := self._new.get(identity.recording):
            twin.files += arrival.files
        elif identity.recording in self._known:
            self._finish(arrival)
        else:
            self._new[identity.recording] = arrival
            self._to_analyse.append(arrival)

    def _analysis_job(self, arrival: _Arrival) -> Job:
        assert arrival.identity is not None
        id_, pipeline, size_bytes = (
            arrival.identity.recording,
            self._state.pipeline,
            _work_bytes(arrival.file),
        )
        pipeline.prepare(arrival.file.path)
        arrival.corrections = corrections_of(self._state, id_)
        if from_dataset := self._dataset_labels(arrival, self._state.labels([id_])):
            arrival.corrections = arrival.corrections.with_labels(from_dataset)
        # A long file gets as many cores as its share of the remaining work.
        threads = max(1, math.ceil(self._cores * size_bytes / self._left_bytes - 0.1))

        def analysed(analysis: tuple[Features, Embeddings]) -> None:
            del self._new[id_], self._job_bytes[job]
            arrival.analysis = analysis
            self._known.add(id_)
            self._finish(arrival)

        def failed(error: Exception) -> None:
            del self._new[id_], self._job_bytes[job]
            self._failed(arrival, error)

        args = (
            arrival.file.path,
            arrival.identity.duration_s,
            pipeline,
            arrival.corrections,
            threads,
            self._options.device,
        )
        job = Job(analyse_and_embed, args, analysed, failed)
        self._job_bytes[job] = size_bytes
        return job

    def _dataset_labels(self, arrival: _Arrival, labelled: Collection[str]) -> list[Label]:
        """A dataset's tonic and tradition are logged with the analysis, so that it is embedded only once."""
        piece, identity = self._pieces.get(arrival.file.path), arrival.identity
        if not piece or not identity or identity.recording in labelled:
            return []
        said = {"tonic": piece.tonic_hz and f"{piece.tonic_hz:g}", "tradition": piece.tradition}
        return [
            Label(identity.recording, kind, (value,), source="dataset")
            for kind, value in said.items()
            if value
        ]

    def _failed(self, arrival: _Arrival, error: Exception) -> None:
        why = reason(error)
        is_bad_audio = isinstance(error, AudioError)
        for file, _ in arrival.files:
            if file.should_be_audio or (arrival.identity and not is_bad_audio):
                self._report.failed.append(FileMessage(str(file.seen_as), why))
        arrival.identity, arrival.skipped_because = None, why
        # Only a fault of the audio is remembered: a locked file or a dead worker deserves another try.
        self._finish(arrival, record=is_bad_audio)

    def _finish(self, arrival: _Arrival, *, record: bool = True) -> None:
        self._left_files -= len(arrival.files)
        self._left_bytes -= sum(_work_bytes(file) for file, _ in arrival.files)
        if record:
            self._finished.append(arrival)

    def _commit(self) -> None:
        if self._finished:
            report = replace(self._report, notes=list(self._report.notes))  # a failed commit counts nothing
            with self._transaction.commit() as transaction:
                if transaction.before.pipeline != self._state.pipeline:
                    raise VecragaError(
                        "The library changed its models during this ingest. Run it again to go on."
                    )
                self._save_files(transaction)
                self._save_recordings(transaction, report)
                transaction.summary = report.summary()
            self._finished = []
            vars(self._report).update(vars(report))

    def _save_files(self, transaction: Transaction) -> None:
        for arrival in self._finished:
            id_ = arrival.identity.recording if arrival.identity else None
            for file, tags in arrival.files:
                transaction.save_file(file, id_, tags, arrival.skipped_because)

    def _save_recordings(self, transaction: Transaction, report: IngestReport) -> None:
        before = transaction.before
        arrivals = [(arrival.identity.recording, arrival) for arrival in self._finished if arrival.identity]
        ids = [id_ for id_, _ in arrivals]
        stored, labelled = recordings_in(before.analysed, ids), before.labels(ids)
        corrections_now = corrections_lookup(before, ids)
        for id_, arrival in arrivals:
            report.recognised += len(arrival.files)
            # Another ingest may have got there first.
            if arrival.analysis and not (id_ in stored and before.pipeline.has_features(stored[id_])):
                (features, embeddings), corrections = arrival.analysis, corrections_now(id_)
                if from_dataset := self._dataset_labels(arrival, labelled):
                    transaction.save_labels(from_dataset)
                    corrections = corrections.with_labels(from_dataset)
                used = arrival.corrections
                # Someone may have corrected it, or labelled content, while the worker ran.
                if corrections != used or corrections.adapter_version != used.adapter_version:
                    embeddings = embed(features, before.pipeline, corrections)
                transaction.save_embeddings(transaction.save_features(id_, features), embeddings, corrections)
                report.recognised -= 1
                report.added += 1
                report.added_s += features.duration_s
                if features.damage:
                    report.notes.append(f"{arrival.file.seen_as}: {features.damage}; the rest is kept")


def _work_bytes(file: FoundFile) -> int:
    """Work is shared out by size. An empty file counts as one byte, so that no share is of nothing."""
    return max(file.stat.st_size, 1)
