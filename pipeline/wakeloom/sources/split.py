"""Give each speaker, background and room to one split, for good."""

from collections import Counter
from collections.abc import Mapping

from wakeloom.events import SPLITS
from wakeloom.files import fingerprint


def assign_splits(
    amounts: Mapping[str, float], shares: Mapping[str, float], settled: Mapping[str, str], seed: int
) -> dict[str, str]:
    """Place the speakers that are not yet settled, so that each split nears its share of the amount.

    A hash alone would move nobody either, but with a dozen speakers it often empties a split.
    """
    splits = {speaker: settled[speaker] for speaker in amounts if speaker in settled}
    held: Counter[str] = Counter()
    for speaker, split in splits.items():
        held[split] += amounts[speaker]  # type: ignore[assignment]
    total = sum(amounts.values())
    waiting = sorted(amounts.keys() - splits.keys(), key=lambda speaker: fingerprint(seed, speaker))

    def place(speaker: str, split: str) -> None:
        splits[speaker] = split
        held[split] += amounts[speaker]  # type: ignore[assignment]

    def fits(speaker: str, split: str) -> bool:
        return held[split] + amounts[speaker] <= 1.15 * shares[split] * total

    if waiting and not held["train"]:
        place(largest := max(waiting, key=amounts.__getitem__), "train")
        waiting.remove(largest)
    for split in SPLITS[1:]:
        if waiting and not held[split]:
            fitting = (speaker for speaker in waiting if fits(speaker, split))
            place(first := next(fitting, min(waiting, key=amounts.__getitem__)), split)
            waiting.remove(first)
    for speaker in waiting:
        short = [split for split in SPLITS[1:] if held[split] < shares[split] * total and fits(speaker, split)]
        place(speaker, min(short, key=lambda split: held[split] / shares[split], default="train"))
    return splits
