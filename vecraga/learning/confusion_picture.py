"""Drawing a confusion matrix."""

from pathlib import Path

import numpy as np

from vecraga.learning.class_report import ClassReport
from vecraga.pictures import save_picture

_MOST_CLASSES = 60
_MOST_LETTERS = 32
_CELL_INCHES = 0.32


def draw_confusion(report: ClassReport, path: Path, *, title: str) -> None:
    """Write a picture in the format of the path's suffix. Each row is shaded by its own shares.

    Beyond 60 classes, the smallest are left out of the rows and join the last column.
    """
    from matplotlib.figure import Figure

    confusion = np.array(report.confusion)
    support = confusion.sum(axis=1)
    shown = np.sort(np.argsort(-support, kind="stable")[:_MOST_CLASSES])
    counts = confusion[np.ix_(shown, shown)]
    counts = np.column_stack([counts, support[shown] - counts.sum(axis=1)])
    shares = counts / support[shown, None]
    names = [report.classes[index].name[:_MOST_LETTERS] for index in shown]

    side = 3 + _CELL_INCHES * len(names)
    figure = Figure(figsize=(side + 1, side))
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    # Without parse_math, a name between dollar signs would be read as a formula.
    axes.set_xticks(range(len(names) + 1), [*names, "(other)"], rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Answer", ylabel="Label")
    axes.set_title(title, parse_math=False)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=7)
    save_picture(figure, path)
