"""`info`: what a library holds."""

from collections import Counter

import pyarrow.compute as pc

from vecraga.audio.files import has_media_suffix
from vecraga.raga.names import unambiguous_name
from vecraga.results import FileMessage, Overview
from vecraga.runtime.devices import choose_device
from vecraga.state.library_state import LibraryState
from vecraga.store.tables import WINDOW_KINDS


def info(state: LibraryState) -> Overview:
    present, labels = state.present, state.all_labels()
    windows: Counter[str] = Counter()
    for kind in WINDOW_KINDS:
        counts = pc.subtract(present[f"{kind}_stop"], present[f"{kind}_start"])
        for table in present[f"{kind}_table"].drop_null().unique().to_pylist():
            windows[table] += pc.sum(counts.filter(pc.equal(present[f"{kind}_table"], table))).as_py()

    def recordings_by_name(kind: str) -> dict[str, int]:
        given = (label for label in labels if label.kind == kind and not label.is_self_label)
        pairs = sorted({(value, label.recording) for label in given for value in label.values})
        return dict(
            Counter(unambiguous_name(value) if kind == "raga" else value for value, _ in pairs).most_common()
        )

    skipped = state.files.filter(pc.is_valid(state.files["skipped_because"])).to_pylist()
    return Overview(
        library=str(state.folder),
        format=state.snapshot.manifest.format,
        recordings=len(present),
        items=pc.sum(pc.subtract(present["items_stop"], present["items_start"])).as_py() or 0,
        duration_s=pc.sum(present["duration_s"]).as_py() or 0.0,
        size_bytes=state.snapshot.manifest.size_bytes(),
        windows=dict(windows),
        ragas=recordings_by_name("raga"),
        singers=recordings_by_name("singer"),
        self_labelled=len({label.recording for label in labels if label.is_self_label}),
        tradition=state.assumed_tradition(),
        skipped=[
            FileMessage(path, row["skipped_because"])
            for row in skipped
            if has_media_suffix(path := state.current_path(row))
        ],
        device=choose_device(),
    )
