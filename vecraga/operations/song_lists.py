"""Song lists: several rows for one recording, which become its items in order. Their times may be left out."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np

from vecraga.audio.spans import Span, spans_between, tile
from vecraga.errors import UsageError, VecragaError
from vecraga.label_rules import title_in
from vecraga.learning.classifier import PassageBatch
from vecraga.learning.song_order import PAUSE_NATS, Doubt, Pieces, place_songs
from vecraga.notation import format_time, parse_time_s
from vecraga.numerics import runs
from vecraga.operations.label_requests import Checker, Request, latest_end_s
from vecraga.raga import contour
from vecraga.raga.catalogue import ragas_by_key
from vecraga.raga.embedding import embed
from vecraga.results import LabelReport
from vecraga.state.corrections import corrections_of
from vecraga.state.cuts import SAME_S, edges_of
from vecraga.state.embedding import MUSIC, melody, timeline
from vecraga.state.items import item_spans
from vecraga.state.library_state import LibraryState
from vecraga.state.passages import tradition_lookup
from vecraga.state.predictions import classifier
from vecraga.state.records import Item, Recording

_PIECE_S, _HEARD_S = 10, 20
_CANDIDATES, _LEAST_CHANCE = 60, 1e-3
_ITEM_EDGE_NATS, _GIVEN_EDGE_NATS = 2.0, 20.0
_LONGEST_PAUSE_S = 3
_SHORTEST_SONG_S = 30
_DOTTED_CLOCK = re.compile(r"(\d+)[.,]([0-5]\d?)")


def timed_requests(
    state: LibraryState, requests: list[Request], checker: Checker, report: LabelReport, *, in_order: bool
) -> list[Request]:
    """The requests, with a span for each song. A list that cannot be matched is reported, and left out whole.

    With `in_order`, a list of as many songs as items is taken whatever is heard.
    """
    rows, others = defaultdict[str, list[Request]](list), list[Request]()
    for request in requests:
        (
            rows[request.recording] if request.source == "sheet" and not request.is_from_export else others
        ).append(request)
    several = {id_ for id_, own in rows.items() if own[1:] or own[0].lacks_a_row}
    spans = item_spans(state, several)
    for id_, own in rows.items():
        untimed = [each for each in own if not (each.is_timed or each.is_heading)]
        try:
            needs_times = _is_song_list(own, untimed, len(spans.get(id_, ())))
            if needs_times or (id_ in several and any(each.is_timed and each.makes_item for each in own)):
                _check_rows(own, checker, report)
            if needs_times:
                placed = _placed(state, id_, own, untimed, checker, in_order=in_order)
                starts = ", ".join(format_time(each.start_s or 0) for each in placed)
                report.notes.append(f"{own[0].path}: the {len(placed)} songs start at {starts}.")
                own = [each for each in own if each not in untimed] + placed
            own = _until_the_next(own)
            _check_dotted_times(own, checker.recordings[id_].duration_s)
            others += own
        except VecragaError as error:
            report.problems.append(
                f"{own[0].origin}: the song list of {own[0].path} is not applied, and nothing is changed there. {error}"
            )
    return others


def _is_song_list(rows: list[Request], untimed: list[Request], items: int) -> bool:
    """Rows that agree are not one, nor those that give each copy of a file its labels."""
    if any(each.makes_item and each.is_timed for each in rows):
        return any(title_in(each.metadata) for each in untimed if each is not rows[0]) or (
            sum(each.raga is not None for each in untimed) > 1
        )
    if items > 1 and any(each.lacks_a_row and each.makes_item for each in untimed):
        return True
    if len({each.path.casefold() for each in untimed}) == len(untimed):
        return False
    names = [(each.raga, tuple(each.singers), title_in(each.metadata)) for each in untimed]
    if items > 1:
        return len({(*own, *each.metadata.items()) for own, each in zip(names, untimed, strict=True)}) > 1
    return any(len(set(filter(None, column))) > 1 for column in zip(*names, strict=True))


def _check_rows(rows: list[Request], checker: Checker, report: LabelReport) -> None:
    """Without one of its rows, a list would give that song's time to its neighbours."""
    faults = []
    for row in rows:
        try:
            checker.labels_of(row)
        except UsageError as error:
            faults.append(f"{row.origin}: {error}")
    report.problems += faults
    if faults or any(each.lacks_a_row for each in rows):
        raise VecragaError("Correct the row that is reported, and apply it again.")


def _until_the_next(rows: list[Request]) -> list[Request]:
    """A song with only a start lasts until the next starts, and one with only an end starts where the last ended."""
    songs = [each for each in rows if each.is_timed and each.content is None]
    starts_s = [each.start_s for each in songs if each.start_s is not None]
    ends_s = [each.end_s for each in songs if each.end_s is not None]

    def completed(row: Request) -> Request:
        if row.makes_item and row.start_s is not None and row.end_s is None:
            return replace(row, end_s=min((each for each in starts_s if each > row.start_s), default=None))
        if row.makes_item and row.start_s is None and row.end_s is not None:
            return replace(row, start_s=max((each for each in ends_s if each < row.end_s), default=0.0))
        return row

    return list(map(completed, rows))


def _check_dotted_times(rows: list[Request], duration_s: float) -> None:
    """1.20 is meant as 1:20 if it makes a song too short, and each plain number would fit as minutes."""
    songs = [each for each in rows if each.makes_item]
    times = {parse_time_s(text): text for each in songs for text in each.bare_times}
    dotted = [found for time_s, text in times.items() if time_s and (found := _DOTTED_CLOCK.fullmatch(text))]
    spans = [Span(each.start_s or 0, each.end_s or duration_s) for each in songs]
    short_s = [
        span.duration_s
        for span in spans
        if span.duration_s < _SHORTEST_SONG_S and times.keys() & filter(None, span)
    ]
    if dotted and short_s and 60 * int(max(times)) <= latest_end_s(duration_s):
        typed, minutes, seconds = dotted[0].group(0, 1, 2)
        raise VecragaError(
            f"A time such as {typed} is in seconds, so a song would last {min(short_s):.1f} s. Write "
            f"{minutes}:{seconds:0<2} for minutes and seconds, or name the columns start_s and end_s."
        )


def _placed(
    state: LibraryState,
    id_: str,
    rows: list[Request],
    songs: list[Request],
    checker: Checker,
    *,
    in_order: bool,
) -> list[Request]:
    recording = state.recordings([id_])[id_]
    if any(each.makes_item and each.is_timed for each in rows):
        raise VecragaError("Some songs have times and others have none. Give times to all, or to none.")
    if not state.pipeline.has_features(recording):
        raise VecragaError("It was analysed with other models. Run `vecraga ingest --refresh` on it.")
    keys = [checker.raga_of(song) for song in songs]
    listed = list(item_spans(state, [id_])[id_].values())
    items = [item for item in state.items([recording])[id_] if item.span in listed]
    sung = [item for item in items if item.vector is not None]
    # A row without a raga may stand for a speech or a drum solo.
    is_each_listed = len(items) == len(songs) and all(
        item in sung or key is None for item, key in zip(items, keys, strict=True)
    )
    if in_order and len(songs) in (len(items), len(sung)):
        spans = [item.span for item in (items if len(songs) == len(items) else sung)]
    else:
        spans = _matched(state, recording, items if is_each_listed else sung, songs, keys)
    return [replace(song, **span._asdict(), is_item=True) for song, span in zip(songs, spans, strict=True)]


def _matched(
    state: LibraryState, recording: Recording, items: list[Item], songs: list[Request], keys: list[str | None]
) -> list[Span]:
    if not items:
        raise VecragaError("No melody was found in it. Give the songs their times.")
    spans, pieces, columns = _pieces(state, recording, items, {key for key in keys if key})
    starts = place_songs(pieces, [columns.get(key or "") for key in keys])
    if isinstance(starts, Doubt):
        raise VecragaError(_explained(starts, songs, items, spans))
    return [
        Span(spans[first].start_s, spans[stop - 1].end_s) for first, stop in pairwise([*starts, len(spans)])
    ]


def _explained(doubt: Doubt, songs: list[Request], items: list[Item], spans: list[Span]) -> str:
    song, other = (
        f"{title_in(each.metadata) or each.raga or 'the song'} ({each.origin})"
        for each in (songs[doubt.song], songs[doubt.other])
    )
    reason = {
        "cut": f"No pause or change of raga shows where {song} starts.",
        "extra": f"The item at {format_time(spans[doubt.piece].start_s)} may be a song that the list lacks.",
        "order": f"By their ragas, {song} and {other} seem to be the other way round.",
        "ragas": "Most of its ragas are not heard where they should be. Is it another tape's list?",
    }[doubt.kind]
    fix = (
        "If the list is right, --replace takes it as it is."
        if len(songs) == len(items)
        else "Correct the list, give it ragas or times, or correct the items with `vecraga cut`."
    )
    return f"It has {len(songs)} songs, and the recording {len(items)} item(s). {reason} {fix}"


def _pieces(
    state: LibraryState, recording: Recording, items: list[Item], listed: Collection[str]
) -> tuple[list[Span], Pieces, dict[str, int]]:
    """The items, cut at a rest every ten seconds or so; and the column of each raga that the classifier knows."""
    features, corrections = state.features(recording), corrections_of(state, recording.id)
    parts = timeline(features, corrections)
    cents, given_s = melody(features, parts), edges_of(corrections.items)
    pauses = [part.span for part in parts if part.content not in MUSIC]
    rests = [
        Span(run.start * contour.HOP_S, run.stop * contour.HOP_S)
        for run in runs(cents > 0)
        if not cents[run.start]
    ]
    rest_ends_s = np.array([rest.end_s for rest in rests])

    def cut_nats(time_s: float) -> float:
        """A rest in the melody counts a little, and silence or speech within it much."""
        row = np.searchsorted(rest_ends_s, time_s - SAME_S)
        if row == len(rests) or rests[row].start_s > time_s + SAME_S:
            return 0.0
        pause_s = min(sum(map(rests[row].overlap_s, pauses)), _LONGEST_PAUSE_S)
        return (
            0.3 * min(rests[row].duration_s, _LONGEST_PAUSE_S) + 2 * PAUSE_NATS * pause_s / _LONGEST_PAUSE_S
        )

    def best_rest_s(near: Span) -> float:
        nearby = rests[slice(*np.searchsorted(rest_ends_s, near))]
        return max(nearby, key=lambda rest: rest.duration_s, default=near).middle_s

    spans, vectors, edge_nats = [], [], []
    for item in items:
        cuts_s = [best_rest_s(each) for each in tile(item.span, _PIECE_S)]
        inner_s = [each for each in cuts_s if item.span.start_s + 1 < each < item.span.end_s - 1]
        own = spans_between(sorted({*item.span, *inner_s}))
        heard = [Span(-_HEARD_S / 2, _HEARD_S / 2).shifted(each.middle_s).within(item.span) for each in own]
        tonic_hz, model = item.tonic_hz or contour.BASE_HZ, state.pipeline.raga_model
        vectors.append(
            model.embed(features.arrays | {"cents": cents}, tonic_hz, heard)
            if model
            else embed(cents, tonic_hz, heard)
        )
        is_given = any(abs(item.span.start_s - edge_s) <= SAME_S for edge_s in given_s)
        edge_nats += [_GIVEN_EDGE_NATS if is_given else _ITEM_EDGE_NATS, *[0.0] * (len(own) - 1)]
        spans += own
    tradition = tradition_lookup(state, [recording.id])(recording.id)
    log_chances, columns = _log_chances(state, np.vstack(vectors), tradition, listed)
    pieces = Pieces(
        np.array([contour.melody_s(cents, span) for span in spans]),
        log_chances,
        np.array([cut_nats(span.start_s) for span in spans]) + edge_nats,
        np.array(edge_nats) > 0,
    )
    return spans, pieces, columns


def _log_chances(
    state: LibraryState, vectors: np.ndarray, tradition: str | None, listed: Collection[str]
) -> tuple[np.ndarray, dict[str, int]]:
    """[pieces, ragas], and each raga's column. A raga shares one with its counterpart, which sounds the same."""

    def shared(key: str) -> str:
        return min(key, ragas_by_key()[key].counterpart or key) if key in ragas_by_key() else key

    model = classifier(state, "raga")
    batch = PassageBatch.of(list(vectors[:, None]), seconds=_HEARD_S, traditions=tradition or "")
    answers = model.predict(batch, top=_CANDIDATES)
    keys = {each.key for answer in answers for each in answer.candidates}
    keys |= set() if state.pipeline.raga_model else ragas_by_key().keys() & listed
    columns = {key: column for column, key in enumerate(sorted(set(map(shared, keys))))}
    chances = np.full((len(answers), len(columns)), _LEAST_CHANCE)
    for row, answer in enumerate(answers):
        for each in answer.candidates:
            chances[row, columns[shared(each.key)]] += each.probability
    return np.log(chances), {key: columns[shared(key)] for key in keys}
