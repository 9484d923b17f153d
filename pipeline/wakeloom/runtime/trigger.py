"""The one rule that turns scores into firings."""

import math

import numpy as np


class Trigger:
    """Fire when the score reaches the threshold, then rest for the refractory time."""

    def __init__(self, threshold: float, refractory_seconds: float, step_seconds: float) -> None:
        self._threshold = np.float64(threshold)  # a Python float would be rounded to the scores' float32
        self._rest_steps = max(1, math.ceil(refractory_seconds / step_seconds - 1e-9))
        self.reset()

    def reset(self) -> None:
        self.steps_seen = 0
        self._ready_at_step = 0

    def feed(self, scores: np.ndarray) -> list[int]:
        """The steps that fire, counted from the stream's start."""
        fired = []
        for offset in (scores >= self._threshold).nonzero()[0].tolist():
            if (step := self.steps_seen + offset) >= self._ready_at_step:
                fired.append(step)
                self._ready_at_step = step + self._rest_steps
        self.steps_seen += len(scores)
        return fired
