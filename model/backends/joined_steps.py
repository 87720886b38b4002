"""Joins the attention of the steps of `generate` into one map, with a row for each token."""

import numpy as np


def joined_steps(earlier: np.ndarray, step: np.ndarray, sinks: int) -> np.ndarray | None:
    """The map so far with a further step's row, or None if `step` does not go on from it.

    Both are (batch, head, query, key), and their last `sinks` columns are no tokens.
    """
    if earlier.shape[:2] != step.shape[:2]:
        return None
    rows, keys, step_keys = earlier.shape[2], earlier.shape[3] - sinks, step.shape[3] - sinks
    if step.shape[2] > 1:  # with no cache, a step repeats all the earlier rows
        if step.shape[2] != rows + 1 or step_keys not in (keys, keys + 1):
            return None
        return (
            step if np.allclose(step[..., :rows, :keys], earlier[..., :keys], atol=1e-2) else None
        )

    causal = rows == keys and rows > 1 and not earlier[..., -2, keys - 1].any()
    if step_keys == keys + 1 or (causal and 1 < step_keys <= keys):
        # The new token is a new key. A sliding window shows the step only the latest keys.
        wider = np.insert(earlier, keys, 0, axis=3)
        row = np.pad(step, [(0, 0), (0, 0), (0, 0), (keys + 1 - step_keys, 0)])
        return np.concatenate([wider, row], axis=2)
    if step_keys == keys:  # cross attention
        return np.concatenate([earlier, step], axis=2)
    return None
