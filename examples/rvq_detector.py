"""How few bits a detector needs: a project's own model, on features that went through RVQ tokens.

python examples/rvq_detector.py PROJECT [--alarms-per-hour 5] [--out FOLDER]

The codebooks learn from training clips. Each bit rate gets its own threshold on validation, and is scored on the test.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import rvq
import torch
from matplotlib.figure import Figure
from wakeloom.dataset.loader import Shards
from wakeloom.events import positives
from wakeloom.model.compact import CompactNetwork
from wakeloom.model.encoder import STEP_SAMPLES
from wakeloom.model.features import SAMPLE_RATE, log_mel
from wakeloom.model.lessons import at_rate_of
from wakeloom.project import Project
from wakeloom.scoring.curves import Tracks
from wakeloom.scoring.matching import Track, Word
from wakeloom.scoring.tracks import TAIL_SECONDS

LEVELS = (1, 2, 4, 8, 16)
CODEBOOK_CLIPS = 100

Heard = list[tuple[np.ndarray, list[Word]]]  # each clip's features and wake words


def hear(shards: Shards) -> Heard:
    rate, heard = shards.info.sample_rate, []
    for clip in shards.clips():
        samples = at_rate_of(CompactNetwork, np.pad(clip.pcm, (0, round(TAIL_SECONDS * rate))), rate)
        features = log_mel(torch.from_numpy(samples[: len(samples) // STEP_SAMPLES * STEP_SAMPLES])).numpy()
        words = [Word(w["start_sample"] / rate, w["end_sample"] / rate, w["recording"]) for w in positives(clip.events)]
        heard.append((features, words))
    return heard


class FeatureScorer:
    """The part of a model file that comes after its log-mel features."""

    def __init__(self, path: Path) -> None:
        model = onnx.shape_inference.infer_shapes(onnx.load(path))
        logs = [node.output[0] for node in model.graph.node if node.op_type == "Log"]
        if not logs:
            raise SystemExit(f"{path} has no log-mel features: train it with train.network: compact")
        rest = onnx.utils.Extractor(model).extract_model([logs[0], "state"], ["scores"])
        self.session, self.features_name = onnxruntime.InferenceSession(rest.SerializeToString()), logs[0]
        self.silence = np.zeros(self.session.get_inputs()[1].shape, np.float32)

    def tracks(self, heard: Heard, project: Project) -> Tracks:
        def track(features: np.ndarray, words: list[Word]) -> Track:
            scores = self.session.run(None, {self.features_name: features, "state": self.silence})[0]
            return Track("", project.params.audio.clip_seconds, STEP_SAMPLES / SAMPLE_RATE, scores, words)

        return Tracks([track(*clip) for clip in heard], project.params.evaluate.refractory_seconds)


def main(arguments: list[str] | None = None) -> dict[float, dict]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Project.open, help="after `dvc repro`")
    parser.add_argument("--alarms-per-hour", type=float, default=5.0)
    parser.add_argument("--out", type=Path, default=Path("data/examples"))
    args = parser.parse_args(arguments)
    project, scorer = args.project, FeatureScorer(args.project.detector)
    frames = np.concatenate([features for features, _ in hear(Shards(project.dataset, "train", CODEBOOK_CLIPS))])
    codebooks = rvq.fit(frames, rvq.CODES, max(LEVELS), np.random.default_rng(0))
    splits = [hear(Shards(project.dataset, split)) for split in ("validation", "test")]

    def result(validation: Heard, test: Heard) -> dict:
        threshold = scorer.tracks(validation, project).best_within(args.alarms_per_hour).threshold
        return scorer.tracks(test, project).at(threshold).summary()

    results = {}
    for books in (codebooks[:levels] for levels in LEVELS):
        tokenised = ([(rvq.decode(rvq.encode(x, books), books), words) for x, words in split] for split in splits)
        results[rvq.bits_a_second(len(books))] = result(*tokenised)
    results[32 * frames.shape[1] * rvq.FRAMES_A_SECOND] = result(*splits)  # as plain floats
    for rate, summary in results.items():
        print(f"{rate:6.0f} bit/s: recall {summary['recall']:.1%}, {summary['alarms_per_hour']:.1f} alarms an hour")

    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.add_subplot(
        xlabel="bit/s (the last point is not quantised)", ylabel="recall", xscale="log", ylim=(0, 1)
    )
    axes.plot(list(results), [summary["recall"] for summary in results.values()], "o-")
    axes.fill_between(list(results), *np.transpose([[*s["recall_95"].values()] for s in results.values()]), alpha=0.15)
    args.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.out / "rvq_detector.png", dpi=90)
    return results


if __name__ == "__main__":
    main()
