"""The stages as DVC sees them: what each reads and writes."""

import io
from typing import Any

from ruamel.yaml import YAML

from wakeloom.dataset.clips import CLIP_CODE
from wakeloom.dataset.shards import LABELLING_CODE
from wakeloom.synth.mixer import RENDERING_CODE

PACKAGE_LINK = ".wakeloom"  # in a project, leads to the installed package, so that DVC sees upgrades
PREPARED = "data/prepared.txt"
RECORDINGS = "${recordings}"


def _rebuildable(path: str, persist: bool = False) -> dict[str, Any]:
    """Kept out of DVC's cache, which would double its size. A persistent one is resumed, not redone."""
    return {path: {"cache": False, **({"persist": True} if persist else {})}}


def dvc_yaml(package: str) -> str:
    """`package` is the path from the project to Wakeloom's code."""

    def stage(name: str, code: list[str], deps: list[str], params: list[str], **outputs: Any) -> dict[str, Any]:
        all_deps = [*deps, *(f"{package}/{module}" for module in [f"stages/{name}.py", *code])]
        return {"cmd": f"wakeloom {name}", "deps": all_deps, **({"params": params} if params else {}), **outputs}

    sources = ["data/catalog", "data/rooms"]
    stages = {
        # It runs first after any edit to params.yaml, so a mistake stops DVC before it deletes an output.
        "prepare": {"cmd": "wakeloom prepare", "deps": ["params.yaml"], "outs": [_rebuildable(PREPARED)]},
        "voices": stage(
            "voices",
            ["sources/voices"],
            [PREPARED, RECORDINGS],
            ["word", "seed", "voices", "corpora", "audio.sample_rate"],
            outs=[_rebuildable("data/voices", persist=True)],
        ),
        "corpora": stage(
            "corpora",
            ["sources/corpora.py"],
            [PREPARED],
            ["word", "corpora"],
            outs=[_rebuildable("data/corpora", persist=True)],
        ),
        "catalog": stage(
            "catalog",
            ["sources", "audio.py", "tables.py"],
            [RECORDINGS, "data/voices", "data/corpora"],
            ["word", "seed", "split", "audio.sample_rate"],
            outs=[_rebuildable("data/catalog", persist=True), _rebuildable("data/splits.json", persist=True)],
        ),
        "rooms": stage(
            "rooms",
            ["sources/rooms.py", "sources/acoustics.py", "sources/store.py"],
            ["data/catalog/rooms.store"],
            ["seed", "split", "rooms", "audio.sample_rate"],
            outs=[_rebuildable("data/rooms")],
        ),
        "render": stage(
            "render",
            [*RENDERING_CODE, *CLIP_CODE],
            sources,
            ["seed", "audio", "clips", "mix"],
            outs=[_rebuildable("data/clips", persist=True)],
        ),
        "label": stage(
            "label",
            [*LABELLING_CODE, "dataset/rendered.py", "dataset/card.py"],
            ["data/clips", "data/catalog", RECORDINGS],
            ["word", "labels", "dataset"],
            outs=["data/dataset"],
        ),
        "train": stage("train", ["model"], ["data/dataset", *sources], ["train"], outs=["data/train"]),
        "evaluate": stage(
            "evaluate",
            ["scoring", "runtime/scorer.py", "runtime/trigger.py", "runtime/model_file.py"],
            ["data/train", "data/dataset", *sources, RECORDINGS],
            ["evaluate"],
            outs=["data/model", "data/evaluation"],
            metrics=[_rebuildable("data/metrics.json")],
        ),
        "report": stage(
            "report",
            ["report"],
            ["data/dataset", "data/evaluation", "data/metrics.json", *sources],
            [],
            outs=["data/report.html"],
        ),
    }
    plots = [
        {"data/train/loss.csv": {"x": "step", "y": "loss"}},
        {"data/evaluation/misses.csv": {"x": "alarms_per_hour", "y": "miss_rate"}},
        {"data/evaluation/word_end.csv": {"x": "ms_from_end", "y": "mean_score"}},
    ]
    text = io.StringIO()
    YAML().dump({"stages": stages, "plots": plots}, text)
    return text.getvalue()
