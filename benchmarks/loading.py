"""Clips a second from the loader beside `datasets` with decoding, and from the online stream.

python benchmarks/loading.py PROJECT

Run it on one core (taskset -c 0), on a project made by generation.py or `dvc repro label`.
Decoding in `datasets` needs torchcodec and FFmpeg.
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Iterable

import datasets
import wakeloom

CLIPS, BATCH = 2048, 32


def rate(items: Iterable, clips_each: int) -> float:
    items = iter(items)
    next(items)
    began, count = time.perf_counter(), sum(1 for _ in itertools.islice(items, CLIPS // clips_each))
    return count * clips_each / (time.perf_counter() - began)


def main(project: str) -> None:
    folder = f"{project}/data/dataset"
    with tempfile.TemporaryDirectory() as cache:
        rows = datasets.load_dataset(folder, split="train", cache_dir=cache)
        print(f"| datasets, decoded | {rate(((row['audio']['array'], row['labels']) for row in rows), 1):.0f} |")
    print(f"| wakeloom.load | {rate(wakeloom.load(folder).batches(BATCH), BATCH):.0f} |")
    print(f"| wakeloom.stream | {rate(wakeloom.stream(project).batches(BATCH), BATCH):.0f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
