"""Wake-word datasets with exact labels, proved by training a detector."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wakeloom.api import load, render_scene, stream
    from wakeloom.dataset.for_torch import TorchClips
    from wakeloom.errors import WakeloomError
    from wakeloom.runtime.detector import Detector, Firing

__all__ = ["Detector", "Firing", "TorchClips", "WakeloomError", "load", "render_scene", "stream"]

_MODULE_OF = {
    "Detector": "runtime.detector",
    "Firing": "runtime.detector",
    "TorchClips": "dataset.for_torch",
    "WakeloomError": "errors",
    "load": "api",
    "render_scene": "api",
    "stream": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that running a detector needs only numpy and onnxruntime."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'wakeloom' has no attribute {name!r}")
    return getattr(importlib.import_module(f"wakeloom.{_MODULE_OF[name]}"), name)
