"""`query` and `find`."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import AssumedTradition, Device, End, Index, Json, Start, Tonic, open_library
from vecraga.commands.output import label_text, report_problems, show, show_json, show_table, tell
from vecraga.commands.renditions import show_renditions
from vecraga.errors import UsageError, VecragaError
from vecraga.notation import format_time, percent, span_text, tonic_text, verdict_text

if TYPE_CHECKING:
    from vecraga.results import (
        Clue,
        ItemAnswer,
        PhraseMatch,
        QueryResult,
        RagaAnswer,
        RagaCandidate,
        SimilarPassage,
        SingerAnswer,
        TimelineSegment,
    )

_STRIP_WIDTH = 60
_STRIP_SIGNS = {"vocal": "█", "instrumental": "░", "speech": "s", "silence": "·"}
_LISTED_SEGMENTS = 12
_TURN_PAUSE_S = 5
_LEAST_SVARA_SHARE = 0.02


def query(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False)],
    start_s: Start = None,
    end_s: End = None,
    tonic: Tonic = None,
    tradition: AssumedTradition = None,
    top: Annotated[int, typer.Option(metavar="N", help="Candidates and similar recordings to list.")] = 5,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the timeline, contour and svaras.")
    ] = None,
    device: Device = "auto",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Show a file's tonic, raga, singer and timeline, and what sounds like it."""

    if plot and len(files) > 1:
        raise UsageError("--plot draws one file. Query the others by themselves.")
    library = open_library(index, must_exist=False)
    if index and not index.expanduser().is_dir():
        library.require()
    ask = partial(library.plot, to=plot) if plot else library.query
    without = f"No library at {library.folder}: using the shipped ragas alone."
    tell(f"Library: {library.folder}" if library.exists else without)
    problems = []
    for file in files:
        try:
            result = ask(
                file,
                start_s=start_s,
                end_s=end_s,
                tonic=tonic,
                tradition=tradition,
                top=top,
                device=device,
            )
        except UsageError:
            raise
        except VecragaError as error:
            problems.append(str(error))
            continue
        if result.damage:
            tell(f"{file}: {result.damage}")
        (show_json if as_json else show_query)(result)
        if plot:
            tell(f"Picture: {plot.resolve()}")
    report_problems(problems)


def find(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Holds the phrase.", readable=False)
    ] = None,
    start_s: Start = None,
    end_s: End = None,
    svaras: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The phrase typed: 'S R g m P', 'S R2 G2 M1 P' or 'Sa Re Ga'."),
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Matches to list.")] = 10,
    within: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Search only this recording or folder.", readable=False),
    ] = None,
    device: Device = "auto",
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Find where a phrase is sung or played, in any key."""

    library = open_library(index)
    matches = library.find(
        file, start_s=start_s, end_s=end_s, svaras=svaras, top=top, within=within, device=device
    )
    if not matches:
        tell("No match.")
    elif as_json:
        for match in matches:
            show_json(match)
    else:
        header = ("Similarity", "Time", *(() if svaras else ("Semitones", "Tempo")), "Path")
        show_table(map(_match_row, matches), header=header)


def _match_row(match: PhraseMatch) -> tuple[str, ...]:

    semitones = round(match.shift_cents / 100, 1) + 0.0  # never -0.0
    sung = (f"{semitones:+.1f}", f"{match.tempo:.2f}x") if match.tempo else ()
    return f"{match.similarity:.2f}", span_text(match.start_s, match.end_s), *sung, match.path


def show_query(result: QueryResult) -> None:
    show(f"{result.path}  ({format_time(result.duration_s)})", bold=True)
    only = result.items[0] if len(result.items) == 1 else None
    rows = [
        *_titled("Tonic", _tonic_lines(only) if only else [tonic_text(result.tonic_hz)]),
        *_titled("Raga", _raga_lines(result.raga, result.tradition)),
        *_titled("Why", _why_lines(result.raga)),
        *_titled("Svaras", [_svara_line(only)] if only and only.svaras else []),
        *_titled("Singer", _singer_lines(result)),
        *_titled("Labels", _label_lines(result)),
        *_titled("Timeline", _timeline_lines(result.segments)),
    ]
    show_table(rows, indent="  ")
    if not only:
        show("  Items", bold=True)
        show_table(map(_item_row, result.items), indent="    ")
    show_renditions(result)
    for by in ("raga", "voice"):
        if passages := [passage for passage in result.similar if passage.by == by]:
            show(f"  Similar by {by}", bold=True)
            show_table(map(_similar_row, passages), indent="    ")
    show()


def _similar_row(passage: SimilarPassage) -> tuple[str, ...]:
    about = ", ".join(filter(None, (passage.title, passage.raga, passage.singer)))
    return f"{passage.similarity:.2f}", span_text(passage.start_s, passage.end_s), about, passage.path


def _titled(title: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if position else title, line) for position, line in enumerate(lines)]


def _between(answer: RagaAnswer | SingerAnswer) -> str:
    return " or ".join(getattr(answer, "between", ()))


def _headline(answer: RagaAnswer | SingerAnswer) -> str:
    return answer.name or _between(answer) or verdict_text(answer.verdict)


def _with_likeliest(answer: RagaAnswer | SingerAnswer) -> str:
    if answer.verdict != "not sure" or _between(answer):
        return _headline(answer)
    return f"not sure ({answer.candidates[0].name} {percent(answer.candidates[0].probability)})"


def _tonic_lines(item: ItemAnswer) -> list[str]:
    if not item.runner_up:
        return [tonic_text(item.tonic_hz)]
    other = item.runner_up
    return [
        f"{tonic_text(item.tonic_hz)}, {percent(item.tonic_probability)} sure",
        f"or {tonic_text(other.tonic_hz)}, and then the raga is {_with_likeliest(other.raga)}",
    ]


def _raga_lines(answer: RagaAnswer, tradition: str | None) -> list[str]:
    assumed = f"  (among {tradition.title()} ragas)" if tradition and answer.candidates else ""
    only_phrases = ": they have the same svaras, and only their phrases differ" if answer.between else ""
    return [_headline(answer) + only_phrases + assumed, *map(_raga_candidate_line, answer.candidates)]


def _raga_candidate_line(candidate: RagaCandidate) -> str:
    about = [(candidate.tradition or "your own").capitalize()]
    if candidate.basis == "scale":
        about.append("known by its scale only")
    if candidate.same_scale:
        about.append(f"same scale as {', '.join(candidate.same_scale[:3])}")
    return f"{percent(candidate.probability):>5}  {candidate.name}  ({'; '.join(about)})"


def _why_lines(answer: RagaAnswer) -> list[str]:
    clues = answer.candidates[0].evidence if answer.candidates else ()
    if not clues:
        return []
    name = answer.candidates[0].name
    return [f"{name} against {clues[0].rival}:", *(_clue_line(clue, name) for clue in clues)]


def _clue_line(clue: Clue, name: str) -> str:
    owner = name if clue.supports == clue.heard else clue.rival
    times = ", ".join(dict.fromkeys(format_time(int(span.start_s)) for span in clue.times))
    found = f"is sung at {times}" if clue.heard else "is hardly sung"
    whose = f"only {owner} has it" if clue.kind == "svara" else f"typical of {owner}"
    return f"{'+' if clue.supports else '-'} {clue.svaras} {found}; {whose}"


def _svara_line(item: ItemAnswer) -> str:
    return "  ".join(
        f"{name} {share:.0%}" for name, share in item.svaras.items() if share >= _LEAST_SVARA_SHARE
    )


def _singer_lines(result: QueryResult) -> list[str]:
    answer = result.singer
    if answer.verdict == "several":
        return [", ".join(dict.fromkeys(each.singer for each in result.segments if each.singer))]
    if answer.verdict == "unknown":
        labelled = {label.value for label in result.labels if label.kind == "singer"}
        if labelled and labelled.isdisjoint(each.name for each in answer.candidates):
            return ["as labelled: there is no other labelled recording to judge by"]
        if not answer.candidates:
            return ["none that I know: teach me with `vecraga label FILE --singer NAME`"]
    return [
        _headline(answer),
        *(f"{percent(each.probability):>5}  {each.name}" for each in answer.candidates),
    ]


def _label_lines(result: QueryResult) -> list[str]:
    return [
        f"{label.kind} {label_text(label)}"
        + (
            ""
            if label.end_s - label.start_s >= result.duration_s
            else f", {span_text(label.start_s, label.end_s)}"
        )
        for label in result.labels
    ]


def _timeline_lines(segments: list[TimelineSegment]) -> list[str]:
    start_s, end_s = segments[0].start_s, segments[-1].end_s
    step_s, strip = (end_s - start_s) / _STRIP_WIDTH, ""
    for cell in range(_STRIP_WIDTH):
        seconds = _seconds_by_content(segments, start_s + cell * step_s, start_s + (cell + 1) * step_s)
        strip += _STRIP_SIGNS[max(seconds, key=seconds.__getitem__)]
    totals = _seconds_by_content(segments, start_s, end_s)
    key = "   ".join(
        f"{sign} {content} {totals[content] / (end_s - start_s):.0%}"
        for content, sign in _STRIP_SIGNS.items()
        if content in totals
    )
    turns = _turns(segments)
    listed = [f"{span_text(*span)}  {what}" for *span, what in turns[:_LISTED_SEGMENTS]]
    more = [f"and {len(turns) - len(listed)} more: see --json"] if len(turns) > len(listed) else []
    return [strip, key, *listed, *more]


def _seconds_by_content(segments: list[TimelineSegment], start_s: float, end_s: float) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for segment in segments:
        seconds[segment.content] += max(0, min(segment.end_s, end_s) - max(segment.start_s, start_s))
    return seconds


def _turns(segments: list[TimelineSegment]) -> list[tuple[float, float, str]]:
    """Who sings or speaks when, across short pauses."""
    turns: list[tuple[float, float, str]] = []
    has_several = len({segment.voice for segment in segments} - {None}) > 1
    for segment in segments:
        if segment.content in ("vocal", "speech"):
            who = segment.singer or (has_several and segment.voice)
            what = segment.content + (f": {who}" if who else "")
            goes_on = turns and turns[-1][2] == what and segment.start_s - turns[-1][1] < _TURN_PAUSE_S
            turns.append((turns.pop()[0] if goes_on else segment.start_s, segment.end_s, what))
    return turns


def _item_row(item: ItemAnswer) -> tuple[str, ...]:
    singer = item.singer.name or ""
    return (
        span_text(item.start_s, item.end_s),
        tonic_text(item.tonic_hz),
        _with_likeliest(item.raga),
        singer,
        _svara_line(item),
    )
