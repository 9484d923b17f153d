"""The one renderer behind shards, online training and evaluation."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wakeloom.files import code_fingerprint, fingerprint
from wakeloom.params import AudioParams
from wakeloom.synth.draw import draw_scene
from wakeloom.synth.library import Library
from wakeloom.synth.params import MixParams
from wakeloom.synth.render import render
from wakeloom.synth.scene import Scene

RENDERING_CODE = ("synth", "audio.py", "events.py", "frames.py", "sources/store.py", "sources/acoustics.py")
RENDERING_LIBRARIES = ("numpy", "soxr", "pyflac", "scipy", "audiomentations")


@lru_cache(maxsize=2)
def _open_library(catalog_folder: Path, rooms_folder: Path, _stamp: tuple[int, ...]) -> Library:
    return Library(catalog_folder, rooms_folder)


class Mixer(NamedTuple):
    """Small enough to send to a worker with each task; each process maps the sources once."""

    catalog_folder: Path
    rooms_folder: Path
    audio: AudioParams
    mix: MixParams
    seed: int

    def library(self) -> Library:
        stores = sorted([*self.catalog_folder.glob("*.store"), *self.rooms_folder.glob("*.store")])
        stamp = tuple(path.stat().st_mtime_ns for path in stores)  # a rebuilt store is opened again
        return _open_library(self.catalog_folder, self.rooms_folder, stamp)

    def scenes(self, split: str, epoch: int, indices: Iterable[int]) -> Iterator[Scene]:
        library = self.library()
        return (draw_scene(library, self.audio, self.mix, self.seed, split, epoch, index) for index in indices)

    def clips(self, split: str, epoch: int, indices: Iterable[int]) -> Iterator[tuple[Scene, np.ndarray]]:
        library = self.library()
        return ((scene, render(scene, library)) for scene in self.scenes(split, epoch, indices))

    def fingerprint(self, split: str) -> str:
        """Changes whenever a clip of this split could."""
        return fingerprint(
            code_fingerprint(RENDERING_CODE),
            [version(name) for name in RENDERING_LIBRARIES],
            self.library().fingerprint(split),
            [self.audio.model_dump(), self.mix.model_dump(), self.seed],
        )
