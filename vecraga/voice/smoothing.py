"""Steady decisions from noisy evidence."""

import numpy as np


def best_path(scores: np.ndarray, switch_costs: np.ndarray | float) -> np.ndarray:
    """The states `[steps]` with the highest sum of `scores [steps, states]`, less a cost per change.

    This is Viterbi's algorithm. `switch_costs` is one number, or one per step for changing just before it.
    """
    costs = np.broadcast_to(switch_costs, len(scores))
    totals = scores.astype(np.float64)
    for step in range(1, len(scores)):
        totals[step] += np.maximum(totals[step - 1], totals[step - 1].max() - costs[step])
    path = totals.argmax(axis=1)
    for step in range(len(scores) - 2, -1, -1):
        if totals[step, path[step + 1]] >= totals[step, path[step]] - costs[step + 1]:
            path[step] = path[step + 1]
    return path


def runs(states: np.ndarray) -> list[range]:
    """The stretches over which `states` does not change."""
    starts = np.flatnonzero(np.append(True, states[1:] != states[:-1])[: len(states)]).tolist()
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(states)], strict=False)]
