"""Train with the defaults on a word's recordings, then sit the exam.

python benchmarks/accuracy.py WORD RECORDINGS PROJECT EXAM_SCRIPT EXAM_DIR [--set KEY=VALUE ...]

EXAM_DIR is what `EXAM_SCRIPT build` wrote. The exam is only scored, after everything is decided.
"""

import argparse
import functools
import json
import subprocess
import sys
import time
from pathlib import Path

from ruamel.yaml import YAML

STAGES = ("voices", "catalog", "rooms", "render", "label", "train", "evaluate")


def set_params(path: Path, settings: list[str]) -> None:
    yaml = YAML()
    params = yaml.load(path)
    for key, _, value in (setting.partition("=") for setting in settings):
        *sections, name = key.split(".")
        functools.reduce(lambda section, part: section[part], sections, params)[name] = yaml.load(value)
    yaml.dump(params, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("word", help="as the exam names it; an underscore is a space")
    for name in ("recordings", "project", "exam_script", "exam_dir"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()

    def run(*command: object, cwd: Path | None = args.project) -> str:
        return subprocess.run([*map(str, command)], cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout

    if not (args.project / "params.yaml").exists():
        run(
            "wakeloom",
            "init",
            args.project,
            "--word",
            args.word.replace("_", " "),
            "--recordings",
            args.recordings,
            cwd=None,
        )
    set_params(args.project / "params.yaml", args.set)
    began = time.perf_counter()
    for stage in STAGES:
        run("wakeloom", stage)
    minutes, metrics = (time.perf_counter() - began) / 60, json.loads((args.project / "data/metrics.json").read_text())
    run("wakeloom", "detect", "data/model/detector.onnx", args.exam_dir / "audio", "--scores", "data/exam.csv")
    exam = run(
        sys.executable,
        args.exam_script,
        "score",
        args.exam_dir,
        args.word,
        "data/exam.csv",
        "--threshold",
        metrics["threshold"],
    )
    print(json.dumps({"set": args.set, "minutes": round(minutes, 1), "metrics": metrics, **json.loads(exam)}))


if __name__ == "__main__":
    main()
