"""How times, tonics, labels and verdicts are put in words."""

from typing import TYPE_CHECKING

from vecraga.audio.times import format_time
from vecraga.raga.notes import note_name

if TYPE_CHECKING:
    from vecraga.library.browse.listing import ShownLabel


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
