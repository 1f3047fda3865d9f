"""Writing pictures whose text may be in any script."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from vecraga.errors import UsageError, VecragaError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")
_SCRIPTS = (
    "Devanagari",
    "Tamil",
    "Telugu",
    "Kannada",
    "Malayalam",
    "Bengali",
    "Gujarati",
    "Gurmukhi",
    "Oriya",
)
# As Windows, Linux and macOS name them.
_INDIAN_FONTS = (
    "Nirmala UI",
    *(
        pattern.format(script)
        for pattern in ("Noto Sans {}", "Lohit {}", "{} Sangam MN")
        for script in _SCRIPTS
    ),
)


def picture_path(path: str | os.PathLike[str]) -> Path:
    """Checked, so that a mistake shows before the work and not after it."""
    where = Path(path).expanduser().resolve()
    if where.suffix.lower() not in _FORMATS:
        raise UsageError(f"The picture's file name must end in {', '.join(_FORMATS)}.")
    if not where.parent.is_dir():
        raise VecragaError(f"There is no folder {where.parent} to draw the picture in.")
    return where


def save_picture(figure: Figure, path: Path) -> None:
    """Letters that no installed font has are drawn as boxes."""
    from matplotlib.font_manager import fontManager
    from matplotlib.text import Text

    installed = {font.name for font in fontManager.ttflist}
    families = ["DejaVu Sans", *(name for name in _INDIAN_FONTS if name in installed)]
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(families)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(path, dpi=130, bbox_inches="tight")
