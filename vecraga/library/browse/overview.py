"""`info`: what a library holds."""

from collections import Counter
from dataclasses import dataclass

import pyarrow.compute as pc

from vecraga.audio.scanning import has_media_suffix
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.ingest.ingest_report import FileMessage
from vecraga.networks.devices import choose_device
from vecraga.raga.names import display_name
from vecraga.store.manifest import FORMAT
from vecraga.store.schemas import WINDOW_KINDS


@dataclass(frozen=True)
class Overview:
    library: str
    format: int
    recordings: int
    items: int
    duration_s: float
    size_bytes: int
    windows: dict[str, int]
    """By table, whose name gives the kind of window and its model."""
    ragas: dict[str, int]
    """Recordings by label, self-labels apart. So is `singers`."""
    singers: dict[str, int]
    self_labelled: int
    tradition: str | None
    skipped: list[FileMessage]
    device: str
    """Where ingest would run its networks."""


def info(library: LibraryFolder) -> Overview:
    contents = library.contents()
    present = contents.present
    windows: Counter[str] = Counter()
    for kind in WINDOW_KINDS:
        counts = pc.subtract(present[f"{kind}_stop"], present[f"{kind}_start"])
        for table in present[f"{kind}_table"].drop_null().unique().to_pylist():
            windows[table] += pc.sum(counts.filter(pc.equal(present[f"{kind}_table"], table))).as_py()
    labels = [label for found in contents.labels().values() for label in found]

    def recordings_by_name(kind: str) -> Counter[str]:
        given = (label for label in labels if label.kind == kind and not label.is_self_label)
        pairs = {(value, label.recording) for label in given for value in label.values}
        return Counter(display_name(value) if kind == "raga" else value for value, _ in sorted(pairs))

    skipped = contents.files.filter(pc.is_valid(contents.files["skipped_because"])).to_pylist()
    return Overview(
        library=str(library.folder),
        format=FORMAT,
        recordings=len(present),
        items=pc.sum(pc.subtract(present["items_stop"], present["items_start"])).as_py() or 0,
        duration_s=pc.sum(present["duration_s"]).as_py() or 0.0,
        size_bytes=contents.snapshot.manifest.size_bytes(),
        windows=dict(windows),
        ragas=dict(recordings_by_name("raga").most_common()),
        singers=dict(recordings_by_name("singer").most_common()),
        self_labelled=len({label.recording for label in labels if label.is_self_label}),
        tradition=contents.settings.get("tradition"),
        skipped=[
            FileMessage(path, row["skipped_because"])
            for row in skipped
            if has_media_suffix(path := contents.current_path(row))
        ],
        device=choose_device(),
    )
