"""Run a model file over shards, over continuous mixed talk, and over real recordings."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from wakeloom.audio import decode_blocks, to_float
from wakeloom.dataset.loader import RowGroup, Shards
from wakeloom.events import positives
from wakeloom.runtime.scorer import Scorer
from wakeloom.scoring.matching import Track, Word
from wakeloom.synth.mixer import Mixer
from wakeloom.workers import run_tasks

TAIL_SECONDS = 0.3  # of silence after a clip, so that a word near its end gets its full chance
STREAM_SECONDS = 600
STREAM_EPOCH = 1
MAX_SPEECH_REPEATS = 10  # in other rooms and noise; beyond this, more hours would be no more evidence

_load = lru_cache(maxsize=1)(Scorer)


def score_blocks(model: bytes, blocks: Iterable[np.ndarray], sample_rate: int) -> tuple[float, np.ndarray]:
    scorer = _load(model).new_stream()
    if sample_rate != scorer.info.sample_rate:
        resampler = soxr.ResampleStream(sample_rate, scorer.info.sample_rate, 1)
        blocks = (resampler.resample_chunk(to_float(block)) for block in blocks)
    return scorer.info.step_seconds, np.concatenate([scorer.feed(block) for block in blocks])


def _score_group(task: tuple[bytes, RowGroup, int]) -> list[Track]:
    model, group, rate = task
    tail, tracks = np.zeros(round(TAIL_SECONDS * rate), np.int16), []
    for clip in group.clips():
        said = positives(clip.events)
        words = [Word(word["start_sample"] / rate, word["end_sample"] / rate, word["recording"]) for word in said]
        tracks.append(Track(clip.id, len(clip.pcm) / rate, *score_blocks(model, [clip.pcm, tail], rate), words))
    return tracks


def score_shards(model: bytes, shards: Shards, title: str) -> list[Track]:
    tasks = [(model, group, shards.info.sample_rate) for group in shards.groups]
    return [track for tracks in run_tasks(_score_group, tasks, title, "batch") for track in tracks]


class Stream(NamedTuple):
    """Clips of unbroken talk with no wake word, heard end to end as a detector in a room would."""

    mixer: Mixer
    split: str
    indices: range

    @property
    def name(self) -> str:
        return f"{self.split}-stream-{self.indices.start}"

    def clips(self) -> Iterator[np.ndarray]:
        return (pcm for _, pcm in self.mixer.clips(self.split, STREAM_EPOCH, self.indices))


def speech_hours(mixer: Mixer, split: str) -> float:
    recordings = mixer.library().pool("speech", split).recordings
    return sum(recording.length for recording in recordings) / mixer.audio.sample_rate / 3600


def talk_mixer(mixer: Mixer) -> Mixer:
    mix = mixer.mix
    talk = {
        "positives": (0, 0),
        "negatives": (0, 1),
        "speech": mix.speech.model_copy(update={"p": 1.0}),
        "near_miss": mix.near_miss.model_copy(update={"p": 0.0}),
    }
    return mixer._replace(mix=mix.model_copy(update=talk))


def plan_streams(mixer: Mixer, split: str, max_hours: float) -> list[Stream]:
    hours = min(max_hours, MAX_SPEECH_REPEATS * speech_hours(mixer, split))
    indices = range(round(hours * 3600 / mixer.audio.clip_seconds))
    size = math.ceil(STREAM_SECONDS / mixer.audio.clip_seconds)
    return [Stream(talk_mixer(mixer), split, indices[first : first + size]) for first in indices[::size]]


def score_talk(model: bytes, stream: Stream, clips: Iterable[np.ndarray] | None = None) -> Track:
    """`clips` are the stream's own, if they are mixed already."""
    audio = stream.mixer.audio
    seconds = len(stream.indices) * audio.clip_samples / audio.sample_rate
    return Track(
        stream.name, seconds, *score_blocks(model, stream.clips() if clips is None else clips, audio.sample_rate), []
    )


def score_streams(model: bytes, streams: list[Stream], title: str) -> list[Track]:
    return list(run_tasks(partial(score_talk, model), streams, title, "stream"))


def _score_file(task: tuple[bytes, Path, str, list[Word]]) -> Track:
    model, path, name, words = task
    rate = _load(model).info.sample_rate
    step_seconds, scores = score_blocks(model, decode_blocks(path, rate), rate)
    return Track(name, len(scores) * step_seconds, step_seconds, scores, words)


def score_files(model: bytes, files: list[tuple[Path, str, list[Word]]]) -> list[Track]:
    return list(run_tasks(_score_file, [(model, *file) for file in files], "real", "file"))


def highest_score_without_speech(model: bytes) -> float:
    """On silence, DC and full-scale noise, and the changes between them. No threshold may lie below."""
    rate = _load(model).info.sample_rate
    rng, level = np.random.default_rng(0), np.ones(3 * rate, np.float32)
    noise = [rng.uniform(-1, 1, 60 * rate), rng.normal(0, 1, 60 * rate).clip(-1, 1), rng.choice([-1.0, 1.0], 20 * rate)]
    sounds = [0 * level, level, -level, 0.5 * level, 0.01 * level, *noise]
    return max(float(score_blocks(model, [sound, 0 * level, sound[:rate]], rate)[1].max()) for sound in sounds)
