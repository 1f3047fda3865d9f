"""`evaluate` and `train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import Device, GroupBy, Index, Json, Method, Space, open_library
from vecraga.commands.output import report_problems, show, show_json, show_table, tell
from vecraga.errors import UsageError

if TYPE_CHECKING:
    from vecraga.results import ClassReport, ClusterScores, Scores


def evaluate(
    of: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help="raga, singer or timeline. Default: all that have labels."),
    ] = None,
    group_by: GroupBy = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Your own split: a column of train and test, or a table with one."
        ),
    ] = None,
    vectors: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Test another model's vectors beside ours.")
    ] = None,
    no_shipped: Annotated[
        bool, typer.Option("--no-shipped", help="Name ragas from the library alone.")
    ] = False,
    classifiers: Annotated[
        bool, typer.Option("--classifiers", help="Add the thesis's SVC, ANN and XGBoost.")
    ] = False,
    pictures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For confusion matrices. Default: LIBRARY/evaluation.")
    ] = None,
    method: Method = "kmeans",
    space: Space = "neighbours",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Measure accuracy on your own labels, with recordings held out."""

    library = open_library(index)
    result = library.evaluate(
        of or None,
        group_by=group_by,
        split=split,
        vectors=vectors,
        shipped=not no_shipped,
        classifiers=classifiers,
        pictures=pictures or library.folder / "evaluation",
        method=method,
        space=space,
    )
    if as_json:
        show_json(result)
    else:
        for question, scores in result.scores.items():
            _show_scores(question, scores, result.split_by)
    tell(*result.notes)
    if of:
        report_problems(list(result.not_tested.values()))
    tell(*(f"Not tested: {reason}" for reason in result.not_tested.values()))


def _show_scores(question: str, scores: Scores, split_by: str) -> None:
    show(
        f"{question.title()}: {scores.recordings} recordings in {scores.groups} groups, split by {split_by}",
        bold=True,
    )
    for level, report in scores.reports.items():
        show(
            f"  Per {level}: accuracy {report.accuracy:.2f}, macro F1 {report.macro_f1:.2f}, of {report.count}"
        )
    if scores.named is not None:
        right = (
            "" if scores.right_when_named is None else f", and {scores.right_when_named:.0%} of those right"
        )
        show(f"  Sure enough to give a name: {scores.named:.0%} of recordings{right}")
    if scores.leaky_window_accuracy is not None:
        show(
            f"  Warning: a split by window would give {scores.leaky_window_accuracy:.2f}"
            " per window. That is leakage: do not report it."
        )
    for reason, count in scores.left_out.items():
        show(f"  Left out {count} label(s): {reason}")
    show()
    _show_classes(*next(iter(scores.reports.items())))
    if scores.other_methods:
        show()
        show_table(
            [
                [method, *(f"{found[level]:.2f}" if level in found else None for level in scores.reports)]
                for method, found in scores.other_methods.items()
            ],
            header=["Other methods", *(f"Per {level}" for level in scores.reports)],
            indent="  ",
        )
    if scores.clustering:
        _show_clustering(scores.clustering)
    if scores.picture:
        show(f"  Confusion matrix: {scores.picture}")
    show()


def _show_clustering(scores: ClusterScores) -> None:
    figures = {
        "Hungarian accuracy": scores.hungarian_accuracy,
        "Paper's accuracy": scores.paper_accuracy,
        "ARI": scores.ari,
        "NMI": scores.nmi,
        "Silhouette": scores.silhouette,
        "Davies-Bouldin": scores.davies_bouldin,
        "Calinski-Harabasz": scores.calinski_harabasz,
    }
    show()
    show(
        f"  Discovery, without the labels: {scores.items} items of {scores.classes} names in {scores.groups} groups"
    )
    show_table(
        [["void" if each is None else f"{each:.2f}" for each in figures.values()]],
        header=list(figures),
        indent="  ",
    )


def train(
    what: Annotated[str, typer.Argument(metavar="raga", help="What to train: only raga models can be.")],
    model: Annotated[
        str, typer.Option(metavar="M", help="contour, cnn-lstm (the paper's), or shipped to go back.")
    ] = "contour",
    switch: Annotated[
        bool | None,
        typer.Option("--switch/--no-switch", help="Default: switch only if the new model is clearly better."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Passes over the labelled windows.")] = None,
    width: Annotated[
        float | None,
        typer.Option(metavar="W", help="Of the CNN-LSTM. Default: 1 (the paper's) on CUDA, else 0.25."),
    ] = None,
    group_by: GroupBy = None,
    device: Device = "auto",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Train a raga model on your labels, and use it if it is better."""

    if what != "raga":
        raise UsageError(
            "Only `train raga` exists. Singers and the timeline adapt to each label as it is given."
        )
    report = open_library(index).train_raga(
        model,
        switch=switch,
        epochs=epochs,
        width=width,
        group_by=group_by,
        device=device,
        on_progress=tell,
    )
    tell(*report.notes)
    if as_json:
        show_json(report)
    else:
        if report.f1 is not None:
            show(
                f"Trained on {report.trained_on} recordings of {report.ragas} ragas; {report.held_out} held out."
            )
            _show_classes("window", report.reports["window"])
            show(
                f"Held-out F1: {report.f1:.2f} for {model}, {report.current_f1:.2f} for the current model.",
                bold=True,
            )
            show(f"The new model did better in {report.wins} performance(s), and worse in {report.losses}.")
        if not report.switched:
            show(
                "The library keeps its model."
                + (" That is no clear gain; --switch would change it anyway." if report.reports else "")
            )
        elif report.reports:
            show("The library now uses it to tell the labelled ragas apart. `vecraga undo` goes back.")
        else:
            show("The library now uses the shipped model.")
    report_problems(report.problems)


def _show_classes(level: str, report: ClassReport) -> None:
    show_table(
        [
            [each.name, *(f"{share:.2f}" for share in (each.precision, each.recall, each.f1)), each.support]
            for each in report.classes
        ],
        header=[f"Per {level}", "Precision", "Recall", "F1", "Count"],
        indent="  ",
    )
