"""`train raga`: fit a raga model to the library's labels, and switch to it if it does better."""

from collections.abc import Callable
from dataclasses import dataclass, field

from vecraga.errors import UsageError
from vecraga.learning.class_report import ClassReport
from vecraga.library.core.folder import LibraryFolder
from vecraga.networks.devices import choose_device
from vecraga.networks.extras import require_extra

MODELS = ("contour", "cnn-lstm", "shipped")
MAX_WIDTH = 4


@dataclass
class TrainingReport:
    model: str
    switched: bool = False
    device: str | None = None
    ragas: int = 0
    trained_on: int = 0
    """Recordings. So is `held_out`."""
    held_out: int = 0
    f1: float | None = None
    """The new model's macro F1 over held-out windows. The switch is decided by this and `current_f1`."""
    current_f1: float | None = None
    reports: dict[str, ClassReport] = field(default_factory=dict)
    """The new model's, per `recording` and per `window`."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def train_raga(
    library: LibraryFolder,
    model: str = "contour",
    *,
    switch: bool | None = None,
    epochs: int | None = None,
    width: float | None = None,
    group_by: str | None = None,
    device: str = "auto",
    on_progress: Callable[[str], None] = lambda message: None,
) -> TrainingReport:
    """Train on people's direct raga labels, holding out a quarter of each raga's recordings.

    The library switches to the new model if its held-out F1 is the higher, unless `switch` says otherwise.
    Without `epochs`, the CNN-LSTM makes 30 and the contour model a fixed number of steps.
    `width` scales the CNN-LSTM: 1 is the paper's, and the default is 1 on CUDA and 0.25 on the CPU.
    The model "shipped" trains nothing, and goes back to the one that comes with vecraga.
    """
    from vecraga.library.core.operations import Operation
    from vecraga.library.evaluation.switching import switch_raga_model
    from vecraga.library.evaluation.training_trial import fit_and_test

    if model not in MODELS:
        raise UsageError(f"There is no model {model!r}: choose from {', '.join(MODELS)}.")
    if epochs is not None and epochs < 1:
        raise UsageError("Training needs at least one epoch.")
    if width is not None and (model != "cnn-lstm" or not 0 < width <= MAX_WIDTH):
        raise UsageError(f"The width is a setting of the cnn-lstm model, above 0 and at most {MAX_WIDTH}.")
    contents, report, trained = library.contents(), TrainingReport(model), None
    if model == "shipped":
        is_better, summary = not contents.recipe.knows_catalogue, "the shipped raga model"
    else:
        require_extra("torch", "Training")
        report.device = choose_device(device)
        width = width or (1 if report.device == "cuda" else 0.25)
        trained = fit_and_test(contents, report, epochs, width, group_by, on_progress)
        assert report.f1 is not None and report.current_f1 is not None
        is_better = report.f1 > report.current_f1
        summary = f"a {model} model with held-out F1 {report.f1:.2f}, against {report.current_f1:.2f}"
    report.switched = is_better if switch is None else switch
    if report.switched:
        problems = switch_raga_model(library, trained, f"switched to {summary}", on_progress)
        report.problems = list(dict.fromkeys(report.problems + problems))
    else:
        with Operation(library, "train").change() as change:
            change.summary = f"did not switch to {summary}"
    return report
