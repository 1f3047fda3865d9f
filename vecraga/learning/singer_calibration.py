"""From cosine scores to probabilities, with "none that I know" as one more answer."""

import numpy as np

from vecraga.learning.singer_space import SingerSpace

SHORTLIST = 20


def evidence(space: SingerSpace, scores: np.ndarray, singers: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """`[queries, candidates, terms]`, whose weighted sum is a candidate's log odds against a stranger.

    The same cosine means more when little was heard (`windows` per query) or little was labelled, and less
    when few singers are known, since the space then knows little of what voices have in common.
    """
    known = len(space.song_counts)
    conditions = np.broadcast_arrays(1.0, 1 / space.song_counts[singers], 1 / windows[:, None], known**-0.5)
    terms = np.stack(conditions, axis=2)
    return np.concatenate([terms * scores[..., None], terms], axis=2)


def log_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """`[..., candidates + 1]`; the last is the stranger's."""
    with_stranger = np.concatenate([log_odds, np.zeros_like(log_odds[..., :1])], axis=-1)
    shifted = with_stranger - with_stranger.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
