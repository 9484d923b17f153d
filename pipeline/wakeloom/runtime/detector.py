"""The streaming detector."""

import copy
import os
from typing import NamedTuple

import numpy as np

from wakeloom.errors import WakeloomError
from wakeloom.runtime.scorer import NO_SCORES, Scorer
from wakeloom.runtime.trigger import Trigger


class Firing(NamedTuple):
    time: float  # seconds of the stream that had been heard
    score: float


class Detector:
    """Feed it mono samples at `sample_rate`, in chunks of any size."""

    def __init__(self, model: str | os.PathLike[str] | bytes, threshold: float | None = None) -> None:
        if threshold is not None and not 0 < threshold <= 1:
            raise WakeloomError(f"the threshold is {threshold}; it must be above 0 and at most 1")
        self._scorer = Scorer(model)
        info = self._scorer.info
        self.word, self.sample_rate, self.step_seconds = info.word, info.sample_rate, info.step_seconds
        self.threshold = info.threshold if threshold is None else threshold
        self._trigger = Trigger(self.threshold, info.refractory_seconds, info.step_seconds)
        self.scores = NO_SCORES  # of the steps that the last chunk completed

    def feed(self, samples: np.ndarray | bytes) -> list[Firing]:
        """Takes int16, floats from -1 to 1, or the bytes of little-endian int16."""
        first_step = self._trigger.steps_seen
        self.scores = scores = self._scorer.feed(samples)
        fired = self._trigger.feed(scores)
        return [Firing(self.time_of(step), float(scores[step - first_step])) for step in fired] if fired else []

    def time_of(self, step: int) -> float:
        return (step + 1) * self._scorer.info.step_samples / self.sample_rate

    def reset(self) -> None:
        self._scorer.reset()
        self._trigger.reset()
        self.scores = NO_SCORES

    def new_stream(self) -> "Detector":
        """A detector with its own state, on the model that is already loaded."""
        stream = copy.copy(self)
        stream._scorer, stream._trigger = self._scorer.new_stream(), copy.copy(self._trigger)
        stream.reset()
        return stream
