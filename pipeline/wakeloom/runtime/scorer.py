"""Turn a stream of samples, in chunks of any size, into one score a step."""

import copy
import os
from pathlib import Path

import numpy as np
import onnxruntime

from wakeloom.errors import WakeloomError
from wakeloom.runtime.model_file import read_info

MAX_STEPS_A_RUN = 128  # keeps the intermediate arrays in the CPU's cache
INT16_STEP = np.float32(1 / 32768)
NO_SCORES = np.zeros(0, np.float32)


def as_float(samples: np.ndarray | bytes) -> np.ndarray:
    chunk = np.frombuffer(samples, "<i2") if isinstance(samples, bytes | bytearray) else np.asarray(samples)
    if chunk.ndim != 1:
        if chunk.shape[1:] != (1,):
            raise WakeloomError(f"samples must be mono, not an array of shape {chunk.shape}")
        chunk = chunk[:, 0]
    if chunk.dtype == np.int16:
        return chunk * INT16_STEP
    if chunk.dtype.kind != "f":
        raise WakeloomError(f"samples must be int16, or floats from -1 to 1, not {chunk.dtype}")
    if not np.isfinite(chunk).all():
        raise WakeloomError("the samples include NaN or infinity")
    return chunk.astype(np.float32)


class Scorer:
    def __init__(self, model: str | os.PathLike[str] | bytes) -> None:
        name = "the model" if isinstance(model, bytes) else os.fspath(model)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a chunk is too small to share out
        try:
            content = model if isinstance(model, bytes) else Path(model).read_bytes()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except OSError as error:
            raise WakeloomError(f"{name}: {error.strerror}") from error
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise WakeloomError(f"{name}: not a readable ONNX model") from error
        self.info = read_info(self._session.get_modelmeta().custom_metadata_map, name)
        self._state_shapes = {state.name: state.shape for state in self._session.get_inputs()[1:]}
        self._output_names = [output.name for output in self._session.get_outputs()]
        self.reset()

    def reset(self) -> None:
        self._inputs = {name: np.zeros(shape, np.float32) for name, shape in self._state_shapes.items()}
        self._waiting = np.zeros(0, np.float32)

    def new_stream(self) -> "Scorer":
        """Another stream on the same loaded model."""
        stream = copy.copy(self)
        stream.reset()
        return stream

    def feed(self, samples: np.ndarray | bytes) -> np.ndarray:
        """The scores of the steps that these samples complete."""
        chunk = as_float(samples)
        if len(self._waiting):
            chunk = np.concatenate((self._waiting, chunk))
        whole = len(chunk) - len(chunk) % self.info.step_samples
        chunk, self._waiting = chunk[:whole], chunk[whole:].copy()
        most = MAX_STEPS_A_RUN * self.info.step_samples
        if whole <= most:
            return self._run(chunk) if whole else NO_SCORES
        return np.concatenate([self._run(chunk[first : first + most]) for first in range(0, whole, most)])

    def _run(self, samples: np.ndarray) -> np.ndarray:
        self._inputs["samples"] = samples
        scores, *states = self._session.run(self._output_names, self._inputs)
        self._inputs.update(zip(self._state_shapes, states, strict=True))
        return scores
