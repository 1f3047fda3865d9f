"""Drawing the map of the last `discover` run."""

from pathlib import Path
from typing import Any

import numpy as np

from vecraga.errors import VecragaError
from vecraga.library.core.folder import LibraryFolder, PathLike
from vecraga.library.discovery.group_records import Group
from vecraga.library.discovery.groups import group_map, last_groups
from vecraga.pictures import picture_path, save_picture

_CAPTIONED_GROUPS = 30
_MOST_LETTERS = 28
_MARKERS = "osD^vP"
"""With the ten colours, they tell 60 groups apart."""


def draw_groups(library: LibraryFolder, path: PathLike) -> Path:
    """Write the map as a picture, in the format of the path's suffix."""
    from matplotlib.figure import Figure

    where, found, points = picture_path(path), last_groups(library), group_map(library)
    if found is None or not points:
        raise VecragaError("There are no groups to draw.")
    places, ids = (
        np.array([(each.x, each.y) for each in points]),
        np.array([each.group or 0 for each in points]),
    )
    dots: dict[str, Any] = {
        "s": float(np.clip(4000 / len(points), 1, 60)),
        "linewidths": 0,
        "rasterized": len(points) > 5000,
    }
    figure = Figure(figsize=(8, 8))
    axes = figure.subplots()
    axes.scatter(
        *places[ids == 0].T, color="lightgrey", label="in no group" if found.ungrouped else "", **dots
    )
    for position, group in enumerate(found.clusters):
        own, caption = places[ids == group.id], _caption(group) if position < _CAPTIONED_GROUPS else ""
        marker = _MARKERS[position // 10 % len(_MARKERS)]
        axes.scatter(*own.T, color=f"C{position % 10}", marker=marker, alpha=0.8, label=caption, **dots)
        if caption:
            axes.annotate(
                str(group.id),
                tuple(np.median(own, axis=0)),
                (6, 6),
                textcoords="offset points",
                weight="bold",
            )
    axes.set(xticks=[], yticks=[], xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), title=f"Items by {found.of}")
    legend = axes.legend(
        loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=(60 / dots["s"]) ** 0.5
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a name between dollar signs is no formula
    save_picture(figure, where)
    return where


def _caption(group: Group) -> str:
    name = group.named or ("looks new" if group.new else f"like {group.nearest}")
    return f"group:{group.id}, {name[:_MOST_LETTERS]} ({group.size})"
