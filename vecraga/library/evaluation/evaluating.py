"""`evaluate`: how often the library's answers match its own labels, on recordings held out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from vecraga.errors import UsageError, VecragaError
from vecraga.learning.confusion_picture import draw_confusion
from vecraga.learning.discovery_lessons import Encoder
from vecraga.learning.grouping import Options
from vecraga.library.core.folder import LibraryFolder, PathLike, absolute
from vecraga.library.evaluation.evaluation_report import Evaluation, NothingToTest
from vecraga.voice.thesis_features import require_thesis_extra

QUESTIONS = ("raga", "singer", "timeline")


def evaluate(
    library: LibraryFolder,
    of: str | Sequence[str] = QUESTIONS,
    *,
    group_by: str | None = None,
    shipped: bool = True,
    classifiers: bool = False,
    pictures: PathLike | None = None,
    method: str = "kmeans",
    space: str | Encoder = "neighbours",
) -> Evaluation:
    """Five-fold cross-validation against people's direct labels. Changes nothing in the library.

    A recording, its other encodings, and recordings with the same value of `group_by` stay on one side.
    Without `shipped`, ragas are named from the library alone. `classifiers` adds the thesis's SVC, ANN and
    XGBoost, as a library with the thesis's recipe always does. `pictures` is a folder for confusion matrices.
    The clustering scores are those of `discover` with this `method` and `space`.
    """
    from vecraga.library.evaluation.evaluating_names import evaluate_ragas, evaluate_singers
    from vecraga.library.evaluation.evaluating_timeline import evaluate_timeline
    from vecraga.library.evaluation.sides import column_values

    asked = [of] if isinstance(of, str) else list(of)
    if unknown := set(asked) - set(QUESTIONS):
        raise UsageError(f"Cannot evaluate {min(unknown)!r}: choose from {', '.join(QUESTIONS)}.")
    contents, grouping = library.contents(), Options(method=method, space=space)
    if classifiers := classifiers or contents.recipe.voice == "thesis":
        require_thesis_extra()
    column = column_values(contents, group_by) if group_by else {}
    result = Evaluation(str(library.folder), group_by or "recording")
    if group_by and (without := len(contents.present) - len(column)):
        result.notes.append(f"{without} recording(s) have no {group_by}: each is a group of its own.")
    tests = {
        "raga": partial(evaluate_ragas, shipped=shipped, grouping=grouping),
        "singer": partial(evaluate_singers, classifiers=classifiers, grouping=grouping),
        "timeline": partial(evaluate_timeline, classifiers=classifiers),
    }
    for question in dict.fromkeys(asked):
        try:
            result.scores[question] = tests[question](contents, column)
        except NothingToTest as reason:
            result.not_tested[question] = str(reason)
    if not result.scores:
        raise VecragaError("\n".join(["There is nothing to evaluate.", *result.not_tested.values()]))
    if pictures is not None:
        _draw(result, pictures)
    return result


def _draw(result: Evaluation, folder: PathLike) -> None:
    for question, scores in result.scores.items():
        level, report = next(iter(scores.reports.items()))
        path = absolute(folder) / f"{question}-confusion.png"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draw_confusion(report, path, title=f"{question.title()} per {level}, split by {result.split_by}")
        except OSError as error:
            result.notes.append(f"{path} could not be written: {error.strerror}. Try --pictures DIR.")
        else:
            result.scores[question] = replace(scores, picture=str(path))
