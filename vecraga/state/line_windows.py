"""A recording's windows for the index of renditions."""

from collections.abc import Iterable

import numpy as np

from vecraga.raga.contour import cut
from vecraga.raga.items import ItemSummary
from vecraga.raga.renditions import DIM, rendition_windows
from vecraga.state.records import Windows


def line_windows(cents: np.ndarray, items: Iterable[ItemSummary]) -> Windows:
    """Those of each item that has melody, on its own tonic."""
    found = [(np.zeros((0, 2)), np.zeros((0, DIM), np.float32))]
    for item in items:
        if item.tonic_hz and item.vector is not None:
            spans, vectors = rendition_windows(cut(cents, item.span), item.tonic_hz)
            found.append((spans + item.span.start_s, vectors))
    return Windows(*map(np.vstack, zip(*found, strict=True)))
