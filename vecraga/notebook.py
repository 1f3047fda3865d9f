"""How large results show in a notebook: a line for each field. Their `repr` stays complete."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

_WIDTH = 110
_SHOWN_ENTRIES = 3


class ShownInBrief:
    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": "\n".join([type(self).__name__, *_lines(vars(self), "  ")])}


def _lines(fields: dict[str, Any], indent: str) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, list) and value:
            yield f"{indent}{name}: {len(value)}"
            yield from (_cut(f"{indent}  {_brief(each)}") for each in value[:_SHOWN_ENTRIES])
            yield from [f"{indent}  ..."] * (len(value) > _SHOWN_ENTRIES)
        elif (is_dataclass(value) or isinstance(value, dict)) and len(indent + name + _brief(value)) > _WIDTH:
            yield f"{indent}{name}:"
            yield from _lines(value if isinstance(value, dict) else vars(value), indent + "  ")
        elif value or value == 0:
            yield _cut(f"{indent}{name}: {_brief(value)}")


def _brief(value: Any) -> str:
    if is_dataclass(value) or isinstance(value, dict):
        fields = value if isinstance(value, dict) else vars(value)
        return " ".join(f"{name}={_brief(each)}" for name, each in fields.items() if each is not None)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_brief, value))}]"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _cut(line: str) -> str:
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
