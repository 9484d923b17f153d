"""Rendered clips without labels, in Arrow files. They let a new k skip all audio work."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wakeloom.audio import encode
from wakeloom.dataset.schema import AUDIO, CLIP_SCHEMA, clip_id
from wakeloom.events import SPLITS
from wakeloom.files import atomically, code_fingerprint, fingerprint
from wakeloom.synth.mixer import Mixer
from wakeloom.synth.params import ClipsParams
from wakeloom.synth.scene import events

CLIP_CODE = ("dataset/clips.py", "dataset/schema.py")
SAMPLES_A_SHARD = 80_000_000  # 500 clips of 10 s at 16 kHz: about 100 MB of FLAC
BATCHES_A_SHARD = 10  # each becomes a row group, which the Hub's viewer wants small


class ClipShard(NamedTuple):
    mixer: Mixer
    split: str
    indices: range
    path: Path
    made_from: str

    def is_finished(self) -> bool:
        try:
            return made_from(self.path) == self.made_from
        except (OSError, pa.ArrowInvalid):
            return False

    def estimated_bytes(self) -> int:
        bytes_a_sample = 2 if self.mixer.audio.format == "wav" else 1.4
        return round(len(self.indices) * self.mixer.audio.clip_samples * bytes_a_sample)


def _clips_a_batch(mixer: Mixer) -> int:
    return min(100, max(1, SAMPLES_A_SHARD // BATCHES_A_SHARD // mixer.audio.clip_samples))


def plan_shards(mixer: Mixer, counts: ClipsParams, folder: Path) -> list[ClipShard]:
    """A shard's clips do not depend on the total, so asking for more keeps the full shards."""
    size, code, shards = BATCHES_A_SHARD * _clips_a_batch(mixer), code_fingerprint(CLIP_CODE), []
    for split in SPLITS:
        count, sources = getattr(counts, split), mixer.fingerprint(split)
        for number, first in enumerate(range(0, count, size)):
            indices = range(first, min(first + size, count))
            stamp = fingerprint(code, sources, split, indices.start, indices.stop)
            shards.append(ClipShard(mixer, split, indices, folder / f"{split}-{number:05d}.arrow", stamp))
    return shards


def _batches(shard: ClipShard) -> Iterator[pa.RecordBatch]:
    audio, size = shard.mixer.audio, _clips_a_batch(shard.mixer)
    # One buffer for all batches: fresh memory would cost as much as mixing does.
    encoded = np.empty(size * (3 * audio.clip_samples + 10_000), np.uint8)
    for first in range(0, len(shard.indices), size):
        indices, scenes, offsets = shard.indices[first : first + size], [], [0]
        for scene, pcm in shard.mixer.clips(shard.split, 0, indices):
            scenes.append(scene)
            file = np.frombuffer(encode(pcm, audio.sample_rate, audio.format), np.uint8)
            offsets.append(offsets[-1] + len(file))
            encoded[offsets[-2] : offsets[-1]] = file
        ids = [clip_id(shard.split, index) for index in indices]
        buffers = [None, pa.py_buffer(np.array(offsets, np.int32)), pa.py_buffer(encoded[: offsets[-1]])]
        files = pa.Array.from_buffers(pa.binary(), len(ids), buffers)
        names = pa.array([f"{name}.{audio.format}" for name in ids])
        audio_column = pa.StructArray.from_arrays([files, names], fields=list(AUDIO))
        yield pa.record_batch([ids, audio_column, [*map(events, scenes)], scenes], schema=CLIP_SCHEMA)


def write_clips(shard: ClipShard) -> None:
    schema = CLIP_SCHEMA.with_metadata({"made_from": shard.made_from})
    with atomically(shard.path) as unfinished, pa.ipc.new_file(str(unfinished), schema) as writer:
        for batch in _batches(shard):
            writer.write_batch(batch)


def read_clips(path: Path) -> Iterator[pa.RecordBatch]:
    """Mapped, not read: a column that is not touched costs nothing."""
    with pa.memory_map(str(path)) as mapped:
        reader = pa.ipc.open_file(mapped)
        yield from map(reader.get_batch, range(reader.num_record_batches))


def made_from(path: Path) -> str:
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).schema.metadata[b"made_from"].decode()


def words_not_placed(batch: pa.RecordBatch) -> int:
    return sum(batch["scene"].field("words_not_placed").to_pylist())
