import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ |= {"WAKELOOM_WORKERS": "1", "DVC_NO_ANALYTICS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

from hub_mock import Hub
from planted import EASY, OTHER_TUNES, RATE, make_dataset, make_recordings, run, tune, wake_word


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return make_recordings(tmp_path_factory.mktemp("recordings"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, recordings):
    """A finished project. Tests only read it."""
    clips = {"train": 260, "validation": 40, "test": 40}
    folder = make_dataset(tmp_path_factory.mktemp("trained"), recordings, clips=clips, mix=EASY, train={"hours": 2.0})
    run(folder, "train", "evaluate", "report")
    return folder


@pytest.fixture
def project(tmp_path, trained):
    """A copy to change."""
    return shutil.copytree(trained, tmp_path / "project")


@pytest.fixture(scope="session")
def model(trained):
    return trained / "data/model/detector.onnx"


@pytest.fixture(scope="session")
def talk():
    """16 s of new takes as int16, and when its three wake words end."""
    rng = np.random.default_rng(99)
    samples, ends = rng.normal(0, 0.002, 16 * RATE), [2.5, 7.0, 12.25]
    for end in [*ends, 4.5, 10.0]:
        word = wake_word(rng) if end in ends else tune(rng, OTHER_TUNES[0])
        samples[round(end * RATE) - len(word) : round(end * RATE)] += 0.3 * word
    return (samples * 32768).astype(np.int16), ends


@pytest.fixture
def hub(tmp_path):
    """A mock Hub, whose `wakeloom` runs a command against it."""
    server = Hub()
    settings = {
        "HF_ENDPOINT": server.url,
        "HF_HOME": str(tmp_path / "hf"),
        "HF_TOKEN": "hf_secret",
        "HF_HUB_DISABLE_XET": "1",
    }

    def command(folder, *arguments):
        environment = {**os.environ, **settings, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        done = subprocess.run(["wakeloom", *arguments], cwd=folder, env=environment, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, done.stdout + done.stderr

    server.wakeloom = command
    yield server
    server.shutdown()
