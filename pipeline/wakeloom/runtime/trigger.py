"""The one rule that turns scores into firings."""

import math

import numpy as np


class Trigger:
    """Fire when the score reaches the threshold, then rest for the refractory time."""

    def __init__(self, threshold: float, refractory_seconds: float, step_seconds: float) -> None:
        self._threshold = threshold
        self._rest_steps = max(1, math.ceil(refractory_seconds / step_seconds - 1e-9))
        self.reset()

    def reset(self) -> None:
        self.steps_seen = 0
        self._ready_at_step = 0

    def feed(self, scores: np.ndarray) -> list[int]:
        """The steps that fire, counted from the stream's start."""
        # As Python floats: on a few scores this beats numpy, and the threshold is not rounded to float32.
        fired, values = [], scores.tolist()
        if values and max(values) >= self._threshold:
            for step, score in enumerate(values, self.steps_seen):
                if score >= self._threshold and step >= self._ready_at_step:
                    fired.append(step)
                    self._ready_at_step = step + self._rest_steps
        self.steps_seen += len(scores)
        return fired
