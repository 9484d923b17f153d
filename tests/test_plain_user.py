"""Someone with `datasets` and nothing of ours can load and decode a dataset."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from planted import rows

CONSTRAINTS = Path(__file__).parent.parent / "constraints.txt"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="torchcodec needs FFmpeg")
def test_the_cards_examples_run_in_an_environment_without_wakeloom(trained, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python, dataset = tmp_path / "venv/bin/python", trained / "data/dataset"
    packages = ["datasets", "soundfile", "torch", "torchcodec"]
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", "-c", CONSTRAINTS, *packages], check=True)
    examples, row = (
        re.findall(r"```python\n(.*?)```", (dataset / "README.md").read_text(), re.DOTALL),
        rows(trained, "test")[0],
    )
    assert len(examples) == 2
    for example in examples:
        script = f"""
import importlib.util, json, os
assert importlib.util.find_spec("wakeloom") is None
os.environ["HF_HOME"], DATASET = {str(tmp_path / "cache")!r}, {str(dataset)!r}
{example}
print(json.dumps([samples.tolist(), labels]))"""
        samples, labels = json.loads(subprocess.check_output([python, "-I", "-c", script], cwd=tmp_path))
        assert samples == row["samples"].tolist() and labels == row["labels"]
    shutil.rmtree(tmp_path / "venv")
