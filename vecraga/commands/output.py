"""Results go to stdout and messages to stderr. Names and paths are printed as text, whatever they hold."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

import typer

from vecraga.notation import format_time, note_name

if TYPE_CHECKING:
    from vecraga.results import ShownLabel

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


def span_text(start_s: float, end_s: float) -> str:
    return f"{format_time(start_s)}-{format_time(end_s)}"


def tonic_text(hz: float | None) -> str:
    return f"{note_name(hz)} ({hz:.1f} Hz)" if hz else "none"


def percent(share: float) -> str:
    """Never 100% or 0%, which no estimate earns."""
    return "<1%" if share < 0.005 else f"{min(share, 0.99):.0%}"


def verdict_text(verdict: str) -> str:
    return {"unknown": "none that I know", "several": "no one raga covers most of it"}.get(verdict, verdict)


def label_text(label: ShownLabel) -> str:
    marks = {"round": f" (self-label, round {label.round})", "group": " (by group)", "tag": " (by tag)"}
    return label.value + marks.get(label.source, "")
