"""Words in a clip. They are the truth from which every label is derived."""

from collections.abc import Iterable
from typing import Literal, TypedDict

from wakeloom.errors import WakeloomError

SPLITS = ("train", "validation", "test")


def check_split(split: str) -> str:
    if split not in SPLITS:
        raise WakeloomError(f"the split must be one of {', '.join(SPLITS)}, not {split!r}")
    return split


class Event(TypedDict):
    kind: Literal["positive", "negative"]
    start_sample: int
    end_sample: int  # exclusive; where the word's direct sound stops
    recording: str
    speaker: str


def positives(events: Iterable[Event]) -> list[Event]:
    return [event for event in events if event["kind"] == "positive"]
