"""Taking files in: identify each, analyse the audio that is new, and commit as results arrive."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from vecraga.audio.container import Identity
from vecraga.audio.scanning import FoundFile, is_pitch_track
from vecraga.errors import AudioError, VecragaError
from vecraga.library.core.contents import Contents, recordings_in
from vecraga.library.core.label_log import Label
from vecraga.library.core.operations import Change, Operation
from vecraga.library.core.reading import Corrections, read
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.references import corrections_for
from vecraga.library.core.refreshing import heard_enough
from vecraga.library.core.saving import save_file, save_heard, save_labels, save_reading
from vecraga.library.ingest.analysis import Analysis, analyse_file, identify_file
from vecraga.library.ingest.dataset_layouts import Piece
from vecraga.library.ingest.datasets import correcting_labels
from vecraga.library.ingest.ingest_report import IngestProgress, IngestReport
from vecraga.networks.jobs import Job, JobRunner, Pool
from vecraga.networks.runtime import prepare_networks

COMMIT_EVERY_S = 5.0


@dataclass(eq=False)
class _Arrival:
    """One recording, or one file that is none, on its way into the library."""

    files: list[tuple[FoundFile, Identity | None]]
    analysis: Analysis | None = None
    skipped_because: str | None = None

    @property
    def size_bytes(self) -> int:
        return self.files[0][0].stat.st_size


@dataclass(eq=False)
class Intake:
    operation: Operation
    contents: Contents
    recipe: Recipe
    report: IngestReport
    tradition: str | None
    refresh: bool
    device: str
    cores: int
    pieces: dict[Path, Piece] = field(default_factory=dict)

    _to_identify: deque[FoundFile] = field(default_factory=deque)
    _to_analyse: deque[_Arrival] = field(default_factory=deque)
    _unheard: dict[str, _Arrival] = field(default_factory=dict)
    _finished: list[_Arrival] = field(default_factory=list)
    _job_bytes: dict[Job, int] = field(default_factory=dict)
    _known: set[str] = field(default_factory=set)
    _from_dataset: dict[str, list[Label]] = field(default_factory=dict)
    _left_bytes: int = 0
    _left_files: int = 0

    def take_in(
        self, files: list[FoundFile], pool: Pool, on_progress: Callable[[IngestProgress], None]
    ) -> None:
        # Largest first, so that no core is left with a long file at the end.
        self._to_identify.extend(sorted(files, key=lambda file: -file.stat.st_size))
        total_bytes = self._left_bytes = sum(file.stat.st_size for file in files)
        self._left_files = len(files)
        self._known = heard_enough(self.contents, self.recipe, refresh=self.refresh)
        runner, committed_at = JobRunner(pool), time.monotonic()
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

    def _next_job(self) -> Job | None:
        if self._to_analyse:
            return self._analysis_job(self._to_analyse.popleft())
        if not self._to_identify:
            return None
        file = self._to_identify.popleft()
        failed = partial(self._failed, _Arrival([(file, None)]))
        return Job(identify_file, (file.path,), partial(self._identified, file), failed)

    def _identified(self, file: FoundFile, identity: Identity) -> None:
        if twin := self._unheard.get(identity.recording):
            twin.files.append((file, identity))
        elif identity.recording in self._known:
            self._finish(_Arrival([(file, identity)]))
        else:
            self._unheard[identity.recording] = _Arrival([(file, identity)])
            self._to_analyse.append(self._unheard[identity.recording])

    def _analysis_job(self, arrival: _Arrival) -> Job:
        file, identity = arrival.files[0]
        assert identity is not None
        prepare_networks(self.recipe.reading_networks if is_pitch_track(file.path) else self.recipe.networks)
        if file.path in self.pieces and not self.contents.labels([identity.recording]):
            self._from_dataset[identity.recording] = correcting_labels(
                self.pieces[file.path], identity.recording
            )
        threads = math.ceil(self.cores * arrival.size_bytes / self._left_bytes - 0.1)
        corrections = self._corrections(self.contents, [identity.recording])(identity.recording)
        args = (file.path, identity, self.recipe, corrections, max(threads, 1), self.device)

        def analysed(analysis: Analysis) -> None:
            arrival.analysis = analysis
            self._known.add(identity.recording)
            ended()
            self._finish(arrival)

        def failed(error: Exception) -> None:
            ended()
            self._failed(arrival, error)

        def ended() -> None:
            del self._unheard[identity.recording], self._job_bytes[job]

        job = Job(analyse_file, args, analysed, failed)
        self._job_bytes[job] = arrival.size_bytes
        return job

    def _corrections(self, contents: Contents, ids: list[str]) -> Callable[[str | None], Corrections]:
        stored = corrections_for(contents, ids)

        def corrections(recording: str | None) -> Corrections:
            given = self._from_dataset.get(recording or "")
            if given and not contents.labels([given[0].recording]):
                return Corrections.from_labels(given, stored(None).adapter)
            return stored(recording)

        return corrections

    def _failed(self, arrival: _Arrival, error: Exception) -> None:
        reason = (error.strerror if isinstance(error, OSError) else None) or str(error) or repr(error)
        for file, identity in arrival.files:
            if file.should_be_audio or (identity and not isinstance(error, AudioError)):
                self.report.fail(file.seen_as, reason)
        # Only a fault of the audio is remembered: a locked file or a dead worker deserves another try.
        arrival.skipped_because = reason if isinstance(error, AudioError) else None
        self._finish(arrival, record=isinstance(error, AudioError))

    def _finish(self, arrival: _Arrival, *, record: bool = True) -> None:
        self._left_files -= len(arrival.files)
        self._left_bytes -= sum(file.stat.st_size for file, _ in arrival.files)
        if record:
            self._finished.append(arrival)

    def _commit(self) -> None:
        if self._finished:
            with self.operation.change() as change:
                added = self._save(change)
                change.summary = self.report.plus(added).summary()
            self._finished = []
            self.report.include(added)

    def _save(self, change: Change) -> IngestReport:
        before, added = change.before, IngestReport()
        if before.recipe != self.recipe:
            raise VecragaError("The library changed its models during this ingest. Run it again to go on.")
        ids = [identity.recording for a in self._finished for _, identity in a.files[:1] if identity]
        analysed, corrections_now = recordings_in(before.analysed, ids), self._corrections(before, ids)
        earlier_rows = before.file_rows(file.path for arrival in self._finished for file, _ in arrival.files)
        with_tradition = set(before.labels(ids, "tradition"))
        for arrival in self._finished:
            for position, (file, identity) in enumerate(arrival.files):
                recording = identity.recording if identity and not arrival.skipped_because else None
                if (earlier := earlier_rows.get(file.path, {}).get("recording")) and earlier != recording:
                    added.note(
                        file.seen_as, "holds other audio than before; its labels stay with the old audio"
                    )
                tags = identity.tags if identity else None
                save_file(
                    change, file, recording=recording, tags=tags, skipped_because=arrival.skipped_because
                )
                if not recording:
                    continue
                stored = analysed.get(recording)
                # Another ingest may have got there first.
                is_current = stored and stored.heard_by == self.recipe.heard_by
                if position == 0 and arrival.analysis and not is_current:
                    self._save_analysis(change, recording, arrival.analysis, corrections_now(recording))
                    added.count_analysed(file.seen_as, arrival.analysis.heard)
                    if (given := self._from_dataset.get(recording)) and not before.labels([recording]):
                        save_labels(change, given)
                        with_tradition |= {each.recording for each in given if each.kind == "tradition"}
                else:
                    added.recognised += 1
                if self.tradition and recording not in with_tradition:
                    save_labels(change, [Label(recording, "tradition", (self.tradition,), source="ingest")])
                    with_tradition.add(recording)
        return added

    def _save_analysis(
        self, change: Change, recording: str, analysis: Analysis, corrections: Corrections
    ) -> None:
        # Someone may have corrected a tonic while the worker listened.
        same = corrections == analysis.corrections
        reading = analysis.reading if same else read(analysis.heard, self.recipe, corrections)
        save_reading(change, save_heard(change, recording, analysis.heard, self.recipe), reading, self.recipe)
