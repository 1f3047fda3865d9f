from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import GroupBy, Index, Json, Method, Space, open_library
from vecraga.commands.output import report_problems, show, show_json, show_table, tell
from vecraga.commands.score_tables import show_classes

if TYPE_CHECKING:
    from vecraga.learning.cluster_scores import ClusterScores
    from vecraga.library.evaluation.evaluation_report import Scores


def run(
    of: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help="raga, singer or timeline. Default: all that have labels."),
    ] = None,
    group_by: GroupBy = None,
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
    from vecraga.library.evaluation.evaluating import QUESTIONS, evaluate

    library = open_library(index)
    result = evaluate(
        library,
        of or QUESTIONS,
        group_by=group_by,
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
            f"  Warning: windows of one recording on both sides would give {scores.leaky_window_accuracy:.2f}"
            " per window. That is leakage: do not report it."
        )
    for reason, count in scores.left_out.items():
        show(f"  Left out {count} label(s): {reason}")
    show()
    show_classes(*next(iter(scores.reports.items())))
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
