"""When two typed names are one singer."""

import unicodedata

from vecraga.raga.names import unaccented


def singer_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, dots, hyphens or Latin accents."""
    return unaccented(name)


def split_singers(text: str) -> tuple[str, ...]:
    """The singers in `A; B`, each once, as first typed. Commas and "&" belong to a name."""
    singers: dict[str, str] = {}
    for name in unicodedata.normalize("NFC", text).split(";"):
        if key := singer_key(name):
            singers.setdefault(key, " ".join(name.split()))
    return tuple(singers.values())
