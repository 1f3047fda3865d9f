"""Which tradition applies: the one asked for, else the one that the library remembers."""

from vecraga.library.core.contents import Contents
from vecraga.raga.names import parse_tradition

ANY = "any"


def chosen_tradition(asked: str | None, contents: Contents | None) -> str | None:
    """None stands for both traditions, which `any` asks for."""
    if asked is None:
        return contents.settings.get("tradition") if contents else None
    return None if asked.strip().lower() == ANY else parse_tradition(asked)
