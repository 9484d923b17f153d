"""The worst misses and false alarms, with the scores around each."""

import heapq
from collections.abc import Sequence
from typing import Any, NamedTuple

from wakeloom.scoring.matching import Track, match_track

WORST = 6
BEFORE_SECONDS, AFTER_SECONDS = 2.5, 1.5


class Fault(NamedTuple):
    track: Track
    seconds: float
    score: float

    def excerpt(self) -> dict[str, Any]:
        start, end = max(0.0, self.seconds - BEFORE_SECONDS), min(self.track.seconds, self.seconds + AFTER_SECONDS)
        return {**excerpt(self.track, start, end), "at_seconds": self.seconds, "score": self.score}


def excerpt(track: Track, start_seconds: float, end_seconds: float) -> dict[str, Any]:
    times = track.times()
    inside = (start_seconds <= times) & (times <= end_seconds)
    return {
        "track": track.name,
        "start_seconds": start_seconds,
        "end_seconds": end_seconds,
        "times": times[inside].round(3).tolist(),
        "scores": track.scores[inside].astype(float).round(4).tolist(),
    }


def worst_faults(tracks: Sequence[Track], threshold: float, refractory_seconds: float) -> dict[str, list[Any]]:
    misses: dict[str, Fault] = {}  # by take, so that one bad take does not fill the list
    alarms = []
    for track in tracks:
        found = match_track(track, threshold, refractory_seconds)
        for word, delay in zip(track.words, found.delays_seconds, strict=True):
            if delay is None:
                miss = Fault(track, word.end_seconds, track.peak(word))
                misses[word.take] = min(misses.get(word.take, miss), miss, key=lambda fault: fault.score)
        for seconds in found.alarm_seconds:
            first = round(seconds / track.step_seconds) - 1
            alarms.append(Fault(track, seconds, float(track.scores[first:][: round(0.4 / track.step_seconds)].max())))
    return {
        "misses": [fault.excerpt() for fault in heapq.nsmallest(WORST, misses.values(), lambda fault: fault.score)],
        "alarms": [fault.excerpt() for fault in heapq.nlargest(WORST, alarms, lambda fault: fault.score)],
    }
