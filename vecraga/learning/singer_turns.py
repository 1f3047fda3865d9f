"""Who sings when."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from vecraga.audio.windows import Span
from vecraga.learning.singer_naming import SingerNamer
from vecraga.voice.smoothing import best_path
from vecraga.voice.spectrogram import CHUNK_S
from vecraga.voice.timeline import Segment
from vecraga.voice.vectors import pool_voice

_SHORTEST_PIECE_S = 2
# In nats. Singers mostly take over in a pause.
_CHANGE_COST_IN_A_PAUSE = 2.5
_CHANGE_COST_MID_LINE = 4.0


def singer_segments(
    statistics: np.ndarray, segments: Sequence[Segment], namer: SingerNamer
) -> list[tuple[Segment, str | None]]:
    """`segments`, each with its singer if known. A vocal segment is split where the singer changes."""
    sung = [segment.span for segment in segments if segment.content == "vocal"]
    if not sung or not namer.names:
        return [(segment, None) for segment in segments]
    pieces = [piece for span in sung for piece in _pieces(span)]
    vectors = pool_voice(statistics, sung, pieces)
    path = _likeliest_singers(vectors, pieces, namer)
    # A singer's turns are named together, which is surer than any one of them.
    turn_of = np.unique(path, return_inverse=True)[1]
    names = [answer.name for answer in namer.name(vectors, turn_of, top=1)]
    name_from = {piece.start_s: names[turn] for piece, turn in zip(pieces, turn_of, strict=True)}
    named: list[tuple[Segment, str | None]] = []
    for segment in segments:
        if segment.content != "vocal":
            named.append((segment, None))
            continue
        for name, group in groupby(_pieces(segment.span), lambda piece: name_from[piece.start_s]):
            turn = list(group)
            named.append((Segment(Span(turn[0].start_s, turn[-1].end_s), "vocal"), name))
    return named


def _pieces(span: Span) -> list[Span]:
    """`span`, cut where the stored statistics change, leaving no sliver."""
    first = math.ceil((span.start_s + _SHORTEST_PIECE_S) / CHUNK_S)
    last = math.floor((span.end_s - _SHORTEST_PIECE_S) / CHUNK_S)
    cuts_s = [float(row * CHUNK_S) for row in range(first, last + 1)]
    return [Span(*edges_s) for edges_s in pairwise([span.start_s, *cuts_s, span.end_s])]


def _likeliest_singers(vectors: np.ndarray, pieces: list[Span], namer: SingerNamer) -> np.ndarray:
    """Per piece, an index into `namer.names`, or one past them for a stranger."""
    singers, _, logs = namer.weigh(vectors, np.arange(len(pieces)))
    table = np.repeat(logs.min(axis=1, keepdims=True), len(namer.names) + 1, axis=1)
    np.put_along_axis(table, singers, logs[:, :-1], axis=1)
    table[:, -1] = logs[:, -1]
    starts_s, ends_s = np.array(pieces).T
    costs = np.where(starts_s > np.roll(ends_s, 1), _CHANGE_COST_IN_A_PAUSE, _CHANGE_COST_MID_LINE)
    return best_path(table * np.minimum(1, (ends_s - starts_s) / CHUNK_S)[:, None], costs)
