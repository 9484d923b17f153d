"""Label rendered clips, and write them as Parquet shards."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wakeloom.dataset.clips import read_clips, words_not_placed
from wakeloom.dataset.schema import DatasetInfo, shard_schema
from wakeloom.events import positives
from wakeloom.files import atomically
from wakeloom.frames import frame_labels

# Audio is compressed already or not worth it, and never repeats.
COMPRESSED_COLUMNS = {"labels.list.element": "zstd"}


class LabelTask(NamedTuple):
    clips: Path
    shard: Path
    info: DatasetInfo
    real_names: dict[str, tuple[str, str]]  # file and speaker by recording id; empty for pseudonyms


def _labelled(clips: pa.RecordBatch, task: LabelTask, schema: pa.Schema, tally: Counter[str]) -> pa.RecordBatch:
    grid, clip_events = task.info.grid, clips["events"].to_pylist()
    for event in (event for events in clip_events for event in events):
        event["end_frame"] = grid.end_frame(event["end_sample"])
        if task.real_names:
            event["recording"], event["speaker"] = task.real_names[event["recording"]]
        tally[event["kind"]] += 1
    end_frames = [[grid.end_frame(event["end_sample"]) for event in positives(events)] for events in clip_events]
    labels = np.concatenate([frame_labels(events, grid, task.info.k) for events in clip_events])
    tally.update(clips=len(clips), positive_frames=int(np.count_nonzero(labels)), not_placed=words_not_placed(clips))
    label_lists = pa.ListArray.from_arrays(np.arange(len(clips) + 1, dtype=np.int32) * grid.frames, labels)
    columns = [clips["id"], clips["audio"], clip_events, end_frames, label_lists, clips["scene"]]
    return pa.record_batch(columns, schema=schema)


def write_shard(task: LabelTask) -> Counter[str]:
    """Returns counts for the card."""
    schema = shard_schema(task.info)
    tally: Counter[str] = Counter()
    with (
        atomically(task.shard) as unfinished,
        pq.ParquetWriter(
            unfinished,
            schema,
            compression=COMPRESSED_COLUMNS,
            use_dictionary=list(COMPRESSED_COLUMNS),
            write_statistics=["id", "scene.snr_db", "scene.t60_seconds"],
            write_page_index=True,
        ) as writer,
    ):
        for clips in read_clips(task.clips):
            writer.write_batch(_labelled(clips, task, schema, tally))
    tally["bytes"] = task.shard.stat().st_size
    return tally
