import itertools

import numpy as np

from wakeloom.dataset.loader import Shards
from wakeloom.files import atomically
from wakeloom.model.export import export
from wakeloom.model.lessons import at_model_rate, batches
from wakeloom.model.training import batch_clips, train
from wakeloom.project import Project
from wakeloom.tables import write_table

PROBE_CLIPS = 6


def run(project: Project) -> None:
    params, shards, folder = project.params.train, Shards(project.dataset, "train"), project.data / "train"
    mixer = project.mixer() if params.data == "online" else None
    network, losses = train(batches(shards, mixer, batch_clips(shards.info.clip_seconds), params.seed), params)
    probe = np.concatenate([clip.pcm for clip in itertools.islice(shards.clips(), PROBE_CLIPS)])
    model = export(network, shards.info.word, at_model_rate(probe, shards.info.sample_rate))
    with atomically(folder / "network.onnx") as unfinished:
        unfinished.write_bytes(model)
    write_table(folder / "loss.csv", ["step", "loss"], losses)
    print(f"Trained on {params.hours:g} h of clips; the model takes {len(model) / 1000:.0f} kB.")
