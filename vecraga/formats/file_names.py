"""Names for exported files, which any system can hold."""

import re
from collections import Counter
from collections.abc import Mapping

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
MOST_NAME_BYTES = 160


def file_names(wanted: Mapping[str, str], suffix: str) -> dict[str, str]:
    """For each key, its wanted name made fit for any system. Names that would clash are numbered."""
    names, taken = {}, set()
    clashes: Counter[str] = Counter()
    for key, text in wanted.items():
        name = stem = safe_stem(text)
        while name.casefold() in taken:
            clashes[stem.casefold()] += 1
            name = f"{stem} ({clashes[stem.casefold()] + 1})"
        taken.add(name.casefold())
        names[key] = name + suffix
    return names


def safe_stem(text: str, most_bytes: int = MOST_NAME_BYTES) -> str:
    stem = _UNSAFE.sub("_", text).encode()[:most_bytes].decode(errors="ignore").strip(". ") or "_"
    return f"_{stem}" if _RESERVED_ON_WINDOWS.match(stem) else stem
