"""Searching the raga classifier's table of references, in which a raga scores as its best row does."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vecraga.learning.neighbours import nearest
from vecraga.learning.raga_answers import VERDICT_CANDIDATES
from vecraga.learning.weighing import MISHEARD

_SHORTLIST_ROWS = 128


class Found(NamedTuple):
    log_odds: np.ndarray
    """[queries, ragas + 1]. The last column is left for an unknown raga."""
    is_listed: np.ndarray
    """Only the shortlist is summed, so that asking for more candidates changes no probability."""

    def log_total(self) -> np.ndarray:
        most = self.log_odds.max(axis=1, keepdims=True)
        return most + np.log(np.exp(self.log_odds - most).sum(axis=1, keepdims=True, where=self.is_listed))

    def beside(self, other: Found) -> np.ndarray:
        """The log odds, without those of the ragas that only the other's shortlist has."""
        return np.where(other.is_listed & ~self.is_listed, -np.inf, self.log_odds)


@dataclass(frozen=True, eq=False)
class Table:
    rows: np.ndarray
    owners: np.ndarray
    """Each row's raga, as a number."""
    ragas: int
    top: int
    """A search reaches at least this many ragas."""

    def search(self, queries: np.ndarray) -> Found:
        log_odds = np.full((len(queries), self.ragas + 1), -np.inf, np.float32)
        if not len(self.rows) or not len(queries):
            return Found(log_odds, np.isfinite(log_odds))
        # Each of a raga's labelled recordings has a row, so the shortlist grows with them.
        rows_per_raga = int(np.bincount(self.owners).max())
        shortlist = max(_SHORTLIST_ROWS, VERDICT_CANDIDATES * rows_per_raga)
        length = min(len(self.rows), max(shortlist, self.top * rows_per_raga))
        scores, found = nearest(queries.astype(np.float32), self.rows, length)
        cells = np.arange(len(queries))[:, None] * log_odds.shape[1] + self.owners[found]
        np.maximum.at(log_odds.ravel(), cells.ravel(), scores.ravel())
        return Found(log_odds, log_odds >= scores[:, :shortlist][:, -1:])

    def search_weighed(
        self, queries: np.ndarray, weighed: np.ndarray, is_written: np.ndarray, traits: np.ndarray
    ) -> Found:
        """With the svaras heard, which share out anew the odds of the rows that have written `traits`.

        They cannot speak against a user's own raga, a labelled recording or "unknown", so those keep theirs.
        """
        written, rest = (
            replace(self, rows=self.rows[chosen], owners=self.owners[chosen])
            for chosen in (is_written, ~is_written)
        )
        alone, others = written.search(queries), rest.search(queries)
        heard = replace(written, rows=np.hstack([written.rows, traits])).search(weighed)
        log_odds = np.logaddexp(
            alone.beside(heard) + np.log(MISHEARD),
            heard.beside(alone) + np.log(1 - MISHEARD) + alone.log_total() - heard.log_total(),
        )
        mixed = Found(log_odds, alone.is_listed | heard.is_listed)
        return Found(
            np.maximum(mixed.beside(others), others.beside(mixed)), mixed.is_listed | others.is_listed
        )
