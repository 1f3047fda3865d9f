"""Results as JSON, one value a line: what `--json` prints and `export` writes."""

import json
from dataclasses import is_dataclass
from typing import Any

_JSON_DECIMALS = 4


def json_line(value: object) -> str:
    return json.dumps(_jsonable(value), ensure_ascii=False)


def _jsonable(value: Any) -> Any:
    """Records as dictionaries, and numbers to a readable precision."""
    if isinstance(value, float):
        return round(value, _JSON_DECIMALS)
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(each) for each in value]
    return _jsonable(value.tolist())  # NumPy
