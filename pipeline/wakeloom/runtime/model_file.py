"""What a model file says about itself, in its ONNX metadata."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from wakeloom.errors import WakeloomError

if TYPE_CHECKING:
    import onnx

FORMAT_VERSION = 1


class ModelInfo(NamedTuple):
    word: str
    sample_rate: int
    step_samples: int  # one score for this many samples
    threshold: float = 0.5
    refractory_seconds: float = 1.0

    @property
    def step_seconds(self) -> float:
        return self.step_samples / self.sample_rate


def read_info(metadata: Mapping[str, str], name: str) -> ModelInfo:
    if "wakeloom_format" not in metadata:
        raise WakeloomError(f"{name}: an ONNX model, but not a Wakeloom detector")
    if int(metadata["wakeloom_format"]) > FORMAT_VERSION:
        raise WakeloomError(f"{name}: made by a newer Wakeloom; upgrade to run it")
    return ModelInfo(**{key: kind(metadata[key]) for key, kind in ModelInfo.__annotations__.items()})


def with_info(model: "onnx.ModelProto", info: ModelInfo) -> bytes:
    del model.metadata_props[:]
    for key, value in {"wakeloom_format": FORMAT_VERSION, **info._asdict()}.items():
        model.metadata_props.add(key=key, value=str(value))
    return model.SerializeToString()
