"""Train and score one point of the grid. The test split is never heard."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wakeloom.dataset.loader import Shards
from wakeloom.files import atomically, code_fingerprint, file_fingerprint, fingerprint, write_json
from wakeloom.model.encoder import PRETRAINED
from wakeloom.model.params import TrainParams
from wakeloom.model.training import train
from wakeloom.scoring.curves import Tracks, mean_around_ends
from wakeloom.scoring.evaluation import score_frames
from wakeloom.scoring.tracks import Stream, score_shards, score_talk

TRIAL_CODE = ("model", "scoring", "sweep/trials.py", "frames.py", "runtime/trigger.py")


class SavedTalk(NamedTuple):
    """A stream that is mixed once, for every trial to hear."""

    stream: Stream
    path: Path

    def save(self) -> None:
        with atomically(self.path) as unfinished, unfinished.open("wb") as file:
            np.save(file, np.stack(list(self.stream.clips())))


class Setting(NamedTuple):
    """What all trials share."""

    dataset: Path
    talk: list[SavedTalk]
    refractory_seconds: float
    alarms_per_hour: list[float]


class Trial(NamedTuple):
    k: int
    clips: int
    params: TrainParams

    def fingerprint(self) -> str:
        code = code_fingerprint(TRIAL_CODE), file_fingerprint(PRETRAINED)
        return fingerprint(self.k, self.clips, self.params.model_dump(), code)

    def run(self, setting: Setting, record: Path) -> None:
        shards, validation = Shards(setting.dataset, "train", self.clips), Shards(setting.dataset, "validation")
        shards.info = shards.info._replace(k=self.k)  # training derives its labels from the events
        model, _ = train(shards, None, self.params)
        clips = score_shards(model, validation, "validation")
        talk = [score_talk(model, stream, np.load(path)) for stream, path in setting.talk]
        tracks = Tracks(clips + talk, setting.refractory_seconds)
        result: dict[str, Any] = {
            "k": self.k,
            "k_ms": round(1000 * shards.info.label_seconds, 1),
            "clips": self.clips,
            "seed": self.params.seed,
            "frame": score_frames(clips, validation.scenes(), validation, self.k),
            "word_end": mean_around_ends(clips),
            "budgets": [{"budget": rate, **tracks.best_within(rate).summary()} for rate in setting.alarms_per_hour],
        }
        write_json(record, result)
