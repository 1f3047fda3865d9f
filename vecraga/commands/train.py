from typing import Annotated

import typer

from vecraga.commands.options import Device, GroupBy, Index, Json, open_library
from vecraga.commands.output import report_problems, show, show_json, tell
from vecraga.commands.score_tables import show_classes
from vecraga.errors import UsageError


def run(
    what: Annotated[str, typer.Argument(metavar="raga", help="What to train: only raga models can be.")],
    model: Annotated[
        str, typer.Option(metavar="M", help="contour, cnn-lstm (the paper's), or shipped to go back.")
    ] = "contour",
    switch: Annotated[
        bool | None,
        typer.Option("--switch/--no-switch", help="Default: switch only if the new model is better."),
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
    from vecraga.library.evaluation.training import train_raga

    if what != "raga":
        raise UsageError(
            "Only `train raga` exists. Singers and the timeline adapt to each label as it is given."
        )
    report = train_raga(
        open_library(index),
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
            show_classes("window", report.reports["window"])
            show(
                f"Held-out F1: {report.f1:.2f} for {model}, {report.current_f1:.2f} for the current model.",
                bold=True,
            )
        if not report.switched:
            show(
                "The library keeps its model."
                + (" --switch would change it anyway." if report.reports else "")
            )
        elif report.reports:
            show("The library now uses it, and names only the ragas labelled here. `vecraga undo` goes back.")
        else:
            show("The library now uses the shipped model.")
    report_problems(report.problems)
