"""`ingest`: add files and folders, hearing only the audio that is new."""

from collections.abc import Callable, Iterable
from pathlib import Path

from vecraga.audio.scanning import FoundFile, scan
from vecraga.errors import VecragaError
from vecraga.library.core.contents import Contents, is_unchanged
from vecraga.library.core.folder import LibraryFolder, PathLike, as_paths
from vecraga.library.core.operations import Operation
from vecraga.library.core.recipe import Recipe
from vecraga.library.core.refreshing import heard_enough, outdated, save_new_readings
from vecraga.library.core.traditions import chosen_tradition
from vecraga.library.ingest.datasets import choose_files
from vecraga.library.ingest.ingest_labels import label_ingested
from vecraga.library.ingest.ingest_report import FileMessage, IngestProgress, IngestReport
from vecraga.library.ingest.intake import Intake
from vecraga.library.ingest.patterns import PathPattern
from vecraga.library.ingest.voice_recipes import chosen_voice_recipe, remember_voice_recipe
from vecraga.library.labels.sheets import read_sheet
from vecraga.networks.cluster import ClusterPool
from vecraga.networks.devices import choose_device, core_count, gpu_workers
from vecraga.networks.jobs import LocalPool, Pool
from vecraga.store.commits import create_library

_READINGS_PER_COMMIT = 50


def ingest(
    library: LibraryFolder,
    paths: PathLike | Iterable[PathLike],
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
    on_progress: Callable[[IngestProgress], None] = lambda progress: None,
) -> IngestReport:
    """Add files and folders, creating the library if need be. A bad file is reported and the rest goes on.

    `labels` is a sheet, `pattern` is like `{singer}/{raga}/*`, and `singer_from_tags` takes the artist tag
    for the singer. `refresh` redoes what another version analysed, and retries skipped files. Finished work
    is kept on `KeyboardInterrupt`. `recipe="thesis"` describes voices as the thesis does, and `separate`
    puts Spleeter before our own voice network; the library remembers either. `cluster` is the address of a Dask
    scheduler, whose workers must see the files at the same paths. Of a dataset's piece with both audio and a
    pitch track, the audio is taken, or with `pitch_tracks` the track.
    """
    # Whatever is wrong with the request should show now, and not after hours of listening.
    path_pattern = PathPattern(pattern) if pattern else None
    sheet = (read_sheet(labels), Path(labels).resolve().parent) if labels else None
    before = library.contents() if library.exists else None
    tradition_heard = chosen_tradition(tradition, before)
    voice = chosen_voice_recipe(recipe, separate, before, refresh=refresh)
    device = choose_device(device, here=not cluster)
    report = IngestReport()
    found = scan(as_paths(paths), leave_out=library.folder, on_error=report.fail)
    if not found and not before and not refresh:
        reasons = "; ".join(f"{failure.path}: {failure.message}" for failure in report.failed)
        raise VecragaError(reasons or "There are no files there.")
    found, pieces = choose_files(found, before, report, prefer_tracks=pitch_tracks)

    create_library(library.folder)
    operation = Operation(library, "ingest")
    remember_voice_recipe(library, operation, voice)
    contents = library.contents()
    if files := _not_yet_known(found, contents, contents.recipe, report, refresh=refresh):
        pool, cores = _start_pool(cluster, workers or core_count(), device, len(files))
        intake = Intake(
            operation, contents, contents.recipe, report, tradition_heard, refresh, device, cores, pieces
        )
        intake.take_in(files, pool, on_progress)
    if refresh:
        _read_again(library, operation, report)
    with operation.change() as change:
        label_ingested(change, found, report, sheet, path_pattern, singer_from_tags, tradition, pieces)
        change.summary = report.summary()
        if count := len(outdated(change.before)):
            report.notes.append(
                f"{count} recording(s) were analysed with other models, and are left out of searches "
                "until `vecraga ingest --refresh` has been run on their folders."
            )
    return report


def _start_pool(cluster: str | None, cores: int, device: str, file_count: int) -> tuple[Pool, int]:
    """The workers, and how many cores one long file may spread over."""
    if cluster:
        return ClusterPool(cluster), 1
    return LocalPool(min(cores, file_count, gpu_workers() if device == "cuda" else cores)), cores


def _not_yet_known(
    found: list[FoundFile], contents: Contents, recipe: Recipe, report: IngestReport, *, refresh: bool
) -> list[FoundFile]:
    """The files that must be opened. The others are known by path, size and time, and are counted."""
    rows = contents.file_rows(file.path for file in found)
    heard = heard_enough(contents, recipe, refresh=refresh)
    to_open = []
    for file in found:
        row = rows.get(file.path)
        if not row or not is_unchanged(row, file.stat):
            to_open.append(file)
        elif row["recording"] in heard:
            report.unchanged += 1
        elif not row["skipped_because"] or refresh or file.named:
            to_open.append(file)
        elif file.should_be_audio:
            report.skipped_before.append(FileMessage(str(file.seen_as), row["skipped_because"]))
    return to_open


def _read_again(library: LibraryFolder, operation: Operation, report: IngestReport) -> None:
    """Redo the outdated recordings whose stored analysis is enough."""
    contents = library.contents()
    recipe = contents.recipe
    ids = [id_ for id_, recording in outdated(contents).items() if recording.heard_by in recipe.readable]
    for start in range(0, len(ids), _READINGS_PER_COMMIT):
        with operation.change() as change:
            report.refreshed += save_new_readings(change, ids[start : start + _READINGS_PER_COMMIT], recipe)
            change.summary = report.summary()
