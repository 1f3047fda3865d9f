"""Scoring ragas by the classifier's references, in which a raga scores as its best row does."""

from typing import NamedTuple

import numpy as np

from vecraga.learning.neighbours import nearest
from vecraga.learning.weighing import MISHEARD
from vecraga.numerics import log_total, stable_product

_NEAREST_RECORDINGS = 48


class Table(NamedTuple):
    rows: np.ndarray
    owners: np.ndarray
    """Each row's raga, as a number."""
    ragas: int

    def scores(self, queries: np.ndarray) -> np.ndarray:
        """Log odds [queries, ragas], and minus infinity for a raga that has no row."""
        log_odds = np.full((self.ragas, len(queries)), -np.inf, np.float32)
        waiting, products = (
            np.arange(len(self.rows)),
            np.ascontiguousarray(stable_product(queries, self.rows.T).T),
        )
        while len(waiting):  # each raga's first row, then its second, and so on
            owners, first = np.unique(self.owners[waiting], return_index=True)
            log_odds[owners] = np.maximum(log_odds[owners], products[waiting[first]])
            waiting = np.delete(waiting, first)
        return np.ascontiguousarray(log_odds.T)

    def search(self, queries: np.ndarray) -> np.ndarray:
        """The same from the nearest rows only, for the labelled recordings, of which there may be thousands."""
        log_odds = np.full((len(queries), self.ragas), -np.inf, np.float32)
        if len(self.rows) and len(queries):
            scores, found = nearest(queries, self.rows, min(len(self.rows), _NEAREST_RECORDINGS))
            cells = np.arange(len(queries))[:, None] * self.ragas + self.owners[found]
            np.maximum.at(log_odds.ravel(), cells.ravel(), scores.ravel())
        return log_odds


def with_svaras(alone: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The catalogue's log odds by the embedding `alone`, partly shared out anew as the svaras `heard` have them."""
    total = log_total(alone)
    odds = MISHEARD * np.exp(alone - total) + (1 - MISHEARD) * np.exp(heard - log_total(heard))
    with np.errstate(divide="ignore"):
        return np.log(odds) + total
