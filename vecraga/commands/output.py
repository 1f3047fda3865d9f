"""Results go to stdout and messages to stderr. Names and paths are printed as text, whatever they hold."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from typing import Any

import typer

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_JSON_DECIMALS = 4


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
    print(json.dumps(jsonable(value), ensure_ascii=False))


def jsonable(value: Any) -> Any:
    """Records as dictionaries, and numbers to a readable precision."""
    if isinstance(value, float):
        return round(value, _JSON_DECIMALS)
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(each) for each in value]
    return jsonable(value.tolist())  # NumPy


def report_problems(problems: Sequence[str]) -> None:
    """Exit with 1 if there are any. Call it last: the rest has been done."""
    tell(*(f"Error: {problem}" for problem in problems))
    if problems:
        raise typer.Exit(1)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
