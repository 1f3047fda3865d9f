"""Results go to stdout and messages to stderr. Names and paths are printed as text, whatever they hold."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer

from vecraga.json_lines import json_line

if TYPE_CHECKING:
    from vecraga.results import ShownLabel

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    """With control characters spelt out, so that a file's name cannot steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))


def tell(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


def show(line: str = "", *, bold: bool = False) -> None:
    typer.secho(plain(line), bold=bold or None)


def show_table(rows: Iterable[Sequence[object]], *, header: Sequence[str] = (), indent: str = "") -> None:
    """Aligned columns. Nothing is wrapped or cut, so put paths last. None is an empty cell."""
    from rich.cells import cell_len

    cells = [
        ["" if cell is None else plain(cell) for cell in row]
        for row in ([header] if header else []) + list(rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = [
        (
            indent
            + "  ".join(
                cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
            )
        ).rstrip()
        for row in cells
    ]
    if header:
        show(lines.pop(0), bold=True)
    if lines:
        print("\n".join(lines))


def show_json(value: object) -> None:
    print(json_line(value))


def report_problems(problems: Sequence[str]) -> None:
    """Exit with 1 if there are any. Call it last: the rest has been done."""
    tell(*(f"Error: {problem}" for problem in problems))
    if problems:
        raise typer.Exit(1)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def label_text(label: ShownLabel) -> str:
    marks = {"round": f" (self-label, round {label.round})", "group": " (by group)", "tag": " (by tag)"}
    return label.value + marks.get(label.source, "")
