"""Pictures of a query, of discovered groups and of a confusion matrix."""

import os
import warnings
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MultipleLocator

from vecraga.audio.spans import Span
from vecraga.errors import UsageError, VecragaError
from vecraga.learning.classifier import RagaAnswer
from vecraga.learning.scores import ClassReport
from vecraga.notation import format_time, percent, span_text, tonic_text, verdict_text
from vecraga.raga.contour import HOP_S, hz_to_cents
from vecraga.raga.svaras import format_svaras
from vecraga.raga.transcription import transcribe_span
from vecraga.results import Contour, Discovery, Group, ItemAnswer, MapPoint, QueryResult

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


def _save(figure: Figure, path: Path) -> None:
    """Letters that no installed font has are drawn as boxes."""
    installed = {font.name for font in fontManager.ttflist}
    families = ["DejaVu Sans", *(name for name in _INDIAN_FONTS if name in installed)]
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(families)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(path, dpi=130, bbox_inches="tight")


_INK, _ACCENT, _FAINT = "#27374d", "#c2571a", "#dde1e7"
_CONTENT_COLOURS = {"vocal": "#e39a5c", "instrumental": "#6fa8b8", "speech": "#a893c9", "silence": "#e9ebee"}
_NAME_COLOURS = ("#f3ddb3", "#cfe3cf", "#d3ddf0", "#efd3dc", "#dcd6ec", "#cfe8e8")
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
_LINE_UP_TO_S = 150
"""A longer contour is drawn as a density, since its line would fill the picture."""
_NAMED_NOTE_SHARE = 1 / 200
"""A note that takes less of the picture's width has no room for its name."""
_SUNG_SHARE = 0.025
_LETTERS_ACROSS = 130
_LEAP_CENTS = 400


def draw_query(result: QueryResult, contour: Contour, path: Path) -> None:
    figure = Figure(figsize=(13, 6.5))
    ratios = {"height_ratios": (1, 5), "width_ratios": (6, 1), "hspace": 0.06, "wspace": 0.08}
    (lanes, legend), (melody, shares) = figure.subplots(2, 2, gridspec_kw=ratios)
    main = max(result.items, key=lambda item: item.melody_s)
    start_s, end_s = result.items[0].start_s, result.items[-1].end_s
    for axes in (lanes, melody):
        axes.set_xlim(start_s, end_s)
    _draw_titles(lanes, result, main)
    _draw_lanes(lanes, legend, result)
    times_s, semitones = _above_sa(contour, result.items)
    if main.tonic_hz and np.isfinite(semitones).any():
        # A few frames on the drone's harmonics must not squeeze the melody.
        low, high = np.nanpercentile(semitones, [4, 96]) + np.array([-3.5, 3.5])
        melody.set_ylim(min(low, -1.5), max(high, 8.5))
        _draw_svara_lines(melody, main)
        _draw_contour(melody, times_s, semitones)
        if end_s - start_s <= _LINE_UP_TO_S and contour.hop_s == HOP_S:
            for item in result.items:
                _draw_notes(melody, contour, item)
        _draw_shares(shares, main, is_only=len(result.items) == 1)
    else:
        melody.set_yticks([])
        melody.text(0.5, 0.5, "No melody with a tonic", ha="center", color="grey", transform=melody.transAxes)
        shares.set_axis_off()
    for item in result.items[1:]:
        melody.axvline(item.start_s, color=_INK, linewidth=0.8, linestyle=":")
    melody.xaxis.set_major_locator(MultipleLocator(next(s for s in _TICKS_S if end_s - start_s <= 10 * s)))
    melody.xaxis.set_major_formatter(FuncFormatter(lambda time_s, _: format_time(max(time_s, 0))))
    melody.spines[["top", "right", "left"]].set_visible(False)
    _save(figure, path)


def _shown(text: str, most_letters: int) -> str:
    text = "".join(letter if letter.isprintable() or letter in "\u200c\u200d" else "?" for letter in text)
    return text if len(text) <= most_letters else text[: most_letters - 1] + "…"


def _raga_text(raga: RagaAnswer) -> str:
    if raga.between:
        return " or ".join(raga.between)
    if raga.name or (raga.candidates and raga.verdict == "not sure"):
        best = raga.candidates[0]
        return f"{raga.name or f'perhaps {best.name}'} ({percent(best.probability)})"
    return verdict_text(raga.verdict)


def _draw_titles(axes: Axes, result: QueryResult, main: ItemAnswer) -> None:
    facts = [f"Raga: {_raga_text(result.raga)}"]
    facts += [f"Singer: {result.singer.name}"] if result.singer.name else []
    facts += [f"Sa: {tonic_text(main.tonic_hz)}"] if main.tonic_hz else []
    # Without parse_math, a name between dollar signs would be read as a formula.
    for text, size, height in (
        (_shown(Path(result.path).name, 80), 15, 1.48),
        ("     ".join(facts), 11, 1.15),
    ):
        axes.text(
            0, height, _shown(text, 120), size=size, color=_INK, transform=axes.transAxes, parse_math=False
        )


def _draw_lanes(axes: Axes, legend: Axes, result: QueryResult) -> None:
    lanes = {
        "Content": [(part.content, part.start_s, part.end_s) for part in result.segments],
        "Singer": [(part.singer, part.start_s, part.end_s) for part in result.segments if part.singer],
        "Raga": [(item.raga.name, item.start_s, item.end_s) for item in result.items if item.raga.name],
    }
    across_s = np.diff(axes.get_xlim())[0]
    colours: dict[str, str] = {}
    for row, (lane, parts) in enumerate(lanes.items()):
        axes.axhspan(row - 0.42, row + 0.42, color="#f7f8f9", linewidth=0, zorder=0)
        for name, run in groupby(parts, key=lambda part: part[0] or ""):
            bars = [(start_s, end_s - start_s) for _, start_s, end_s in run]
            if lane == "Content":
                axes.broken_barh(bars, (row - 0.42, 0.84), facecolor=_CONTENT_COLOURS[name])
                continue
            colour = colours.setdefault(name, _NAME_COLOURS[len(colours) % len(_NAME_COLOURS)])
            axes.broken_barh(bars, (row - 0.42, 0.84), facecolor=colour)
            length_s = sum(bars[-1]) - bars[0][0]
            if (room := int(_LETTERS_ACROSS * length_s / across_s)) >= 4:
                middle_s, text = bars[0][0] + length_s / 2, _shown(name, room)
                axes.text(middle_s, row, text, size=9, ha="center", va="center", color=_INK, parse_math=False)
    axes.set(xticks=[], yticks=range(len(lanes)), yticklabels=list(lanes), ylim=(len(lanes) - 0.5, -0.5))
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    present = {part.content for part in result.segments}
    keys = [Patch(color=colour, label=name) for name, colour in _CONTENT_COLOURS.items() if name in present]
    legend.legend(handles=keys, loc="upper left", frameon=False, fontsize=9, borderpad=0, labelspacing=0.2)
    legend.set_axis_off()


def _above_sa(contour: Contour, items: list[ItemAnswer]) -> tuple[np.ndarray, np.ndarray]:
    """Times, and semitones above each item's own tonic, with NaN where there is no pitch or no tonic."""
    tonics = hz_to_cents([item.tonic_hz or np.nan for item in items])
    sa = tonics[np.searchsorted([item.end_s for item in items[:-1]], contour.times_s)]
    return contour.times_s, np.where(contour.cents > 0, contour.cents - sa, np.nan) / 100


def _draw_svara_lines(axes: Axes, item: ItemAnswer) -> None:
    names, shares = tuple(item.svaras), list(item.svaras.values())
    low, high = axes.get_ylim()
    steps = range(int(np.ceil(low)), int(high) + 1)
    present = [step for step in steps if step % 12 == 0 or shares[step % 12] >= _SUNG_SHARE]
    for step in present:
        is_sa = step % 12 == 0
        axes.axhline(
            step, color=_ACCENT if is_sa else _FAINT, linewidth=0.8, alpha=0.6 if is_sa else 1, zorder=0
        )
    axes.set_yticks(present, [format_svaras((step,), names) for step in present])
    axes.tick_params(axis="y", length=0, labelsize=9)


def _draw_contour(axes: Axes, times_s: np.ndarray, semitones: np.ndarray) -> None:
    (start_s, end_s), (low, high) = axes.get_xlim(), axes.get_ylim()
    if end_s - start_s <= _LINE_UP_TO_S:
        leaps = np.abs(np.diff(semitones, prepend=np.nan)) * 100 > _LEAP_CENTS
        axes.plot(times_s, np.where(leaps, np.nan, semitones), color=_INK, linewidth=1)
        return
    sung = np.isfinite(semitones)
    bins, limits = (round((high - low) * 5), 400), ((low, high), (start_s, end_s))
    density = np.sqrt(np.histogram2d(semitones[sung], times_s[sung], bins, limits)[0])
    picture = np.zeros((*density.shape, 4))
    picture[...] = to_rgba(_INK)
    picture[..., 3] = np.minimum(density / np.percentile(density[density > 0], 97), 1)
    axes.imshow(picture, origin="lower", aspect="auto", extent=(start_s, end_s, low, high), zorder=1)


def _draw_notes(axes: Axes, contour: Contour, item: ItemAnswer) -> None:
    """The transcription, as bars behind the contour."""
    if not item.tonic_hz:
        return
    within = Span(max(item.start_s, contour.start_s), item.end_s).shifted(-contour.start_s)
    for note in transcribe_span(contour.cents, item.tonic_hz, within):
        span = note.span.shifted(contour.start_s)
        axes.plot(
            span, [note.semitone] * 2, color=_ACCENT, alpha=0.35, linewidth=7, solid_capstyle="butt", zorder=1
        )
        if span.duration_s >= _NAMED_NOTE_SHARE * np.diff(axes.get_xlim())[0]:
            name = format_svaras((note.semitone,), tuple(item.svaras))
            axes.text(
                span.middle_s, note.semitone + 0.4, name, size=7, ha="center", color=_ACCENT, clip_on=True
            )


def _draw_shares(axes: Axes, item: ItemAnswer, *, is_only: bool) -> None:
    shares = list(item.svaras.values())
    colours = [_INK if share >= _SUNG_SHARE else _FAINT for share in shares]
    bars = axes.barh(range(12), shares, color=[_ACCENT, *colours[1:]], height=0.7)
    axes.bar_label(bars, [f"{share:.0%}" if share >= 0.005 else "" for share in shares], padding=3, size=8)
    axes.set(xticks=[], yticks=range(12), yticklabels=list(item.svaras), xlim=(0, 1.3 * max(shares)))
    axes.set_xlabel("Svaras" if is_only else f"Svaras, {span_text(item.start_s, item.end_s)}")
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)


_CAPTIONED_GROUPS = 30
_MOST_LETTERS = 28
_MARKERS = "osD^vP"
"""With the ten colours, they tell 60 groups apart."""


def draw_groups(found: Discovery, points: list[MapPoint], path: Path) -> None:
    places, ids = (
        np.array([(each.x, each.y) for each in points]),
        np.array([each.group or 0 for each in points]),
    )
    dots: dict[str, Any] = {
        "s": float(np.clip(4000 / len(points), 1, 60)),
        "linewidths": 0,
        "rasterized": len(points) > 5000,
    }
    figure = Figure(figsize=(8, 8))
    axes = figure.subplots()
    axes.scatter(
        *places[ids == 0].T, color="lightgrey", label="in no group" if found.ungrouped else "", **dots
    )
    for position, group in enumerate(found.clusters):
        own, caption = places[ids == group.id], _caption(group) if position < _CAPTIONED_GROUPS else ""
        marker = _MARKERS[position // 10 % len(_MARKERS)]
        axes.scatter(*own.T, color=f"C{position % 10}", marker=marker, alpha=0.8, label=caption, **dots)
        if caption:
            axes.annotate(
                str(group.id),
                tuple(np.median(own, axis=0)),
                (6, 6),
                textcoords="offset points",
                weight="bold",
            )
    axes.set(xticks=[], yticks=[], xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), title=f"Items by {found.of}")
    legend = axes.legend(
        loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=(60 / dots["s"]) ** 0.5
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a name between dollar signs is no formula
    _save(figure, path)


def _caption(group: Group) -> str:
    name = group.named or ("looks new" if group.new else f"like {group.nearest}")
    return f"group:{group.id}, {name[:_MOST_LETTERS]} ({group.size})"


_MOST_CLASSES = 60
_CELL_INCHES = 0.32


def draw_confusion(report: ClassReport, path: Path, *, title: str) -> None:
    """Write a picture in the format of the path's suffix. Each row is shaded by its own shares.

    Beyond 60 classes, the smallest are left out of the rows and join the last column.
    """
    confusion = np.array(report.confusion)
    support = confusion.sum(axis=1)
    shown = np.sort(np.argsort(-support, kind="stable")[:_MOST_CLASSES])
    counts = confusion[np.ix_(shown, shown)]
    counts = np.column_stack([counts, support[shown] - counts.sum(axis=1)])
    shares = counts / support[shown, None]
    names = [report.classes[index].name[:_MOST_LETTERS] for index in shown]

    side = 3 + _CELL_INCHES * len(names)
    figure = Figure(figsize=(side + 1, side))
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    # Without parse_math, a name between dollar signs would be read as a formula.
    axes.set_xticks(range(len(names) + 1), [*names, "(other)"], rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Answer", ylabel="Label")
    axes.set_title(title, parse_math=False)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=7)
    _save(figure, path)
