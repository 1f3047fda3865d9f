"""The per-class report that `evaluate` and `train` show."""

from typing import TYPE_CHECKING

from vecraga.commands.output import show_table

if TYPE_CHECKING:
    from vecraga.learning.class_report import ClassReport


def show_classes(level: str, report: ClassReport) -> None:
    show_table(
        [
            [each.name, *(f"{share:.2f}" for share in (each.precision, each.recall, each.f1)), each.support]
            for each in report.classes
        ],
        header=[f"Per {level}", "Precision", "Recall", "F1", "Count"],
        indent="  ",
    )
