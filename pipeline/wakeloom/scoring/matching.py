"""Match firings one-to-one to the words that were said."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakeloom.runtime.trigger import Trigger

HIT_SECONDS = 1.0  # a firing counts from a word's start until this long after its end


class Word(NamedTuple):
    start_seconds: float
    end_seconds: float
    take: str = ""  # the recording; many words come from one, and are not independent
    hit_seconds: float = HIT_SECONDS


class Track(NamedTuple):
    """A detector's scores on one clip or stream, and the wake words in it, in order."""

    name: str
    seconds: float
    step_seconds: float
    scores: np.ndarray
    words: list[Word]

    def times(self) -> np.ndarray:
        return (np.arange(len(self.scores)) + 1) * self.step_seconds

    def window(self, word: Word) -> np.ndarray:
        """Which steps could hit the word."""
        times = self.times()
        return (word.start_seconds <= times) & (times <= word.end_seconds + word.hit_seconds)

    def peak(self, word: Word) -> float:
        return float(self.scores[self.window(word)].max(initial=0))


class Matches(NamedTuple):
    delays_seconds: list[float | None]  # for each word; None is a miss
    alarm_seconds: list[float]


def match(firing_seconds: Sequence[float], words: Sequence[Word]) -> Matches:
    """Each firing takes the open word that closes first, which leaves the most for later firings."""
    delays: list[float | None] = [None] * len(words)
    alarms = []
    for time in firing_seconds:
        open_words = [
            index
            for index, word in enumerate(words)
            if delays[index] is None and word.start_seconds <= time <= word.end_seconds + word.hit_seconds
        ]
        if open_words:
            index = min(open_words, key=lambda index: words[index].end_seconds)
            delays[index] = time - words[index].end_seconds
        else:
            alarms.append(time)
    return Matches(delays, alarms)


def match_track(track: Track, threshold: float, refractory_seconds: float) -> Matches:
    steps = Trigger(threshold, refractory_seconds, track.step_seconds).feed(track.scores)
    return match([(step + 1) * track.step_seconds for step in steps], track.words)
