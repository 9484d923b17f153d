"""The trigger-word network of deeplearning.ai's course: a convolution and two GRUs on a linear spectrogram."""

from typing import Any

import numpy as np
import torch
from torch import nn

from wakeloom.model.features import power_spectrogram
from wakeloom.model.graph import END, Graph, array, norm_as_affine
from wakeloom.model.network import Network
from wakeloom.model.params import TrainParams

WINDOW_SAMPLES, HOP_SAMPLES = 200, 80
BINS = WINDOW_SAMPLES // 2 + 1
FILTERS, KERNEL_FRAMES, STRIDE_FRAMES = 196, 15, 4
GRU_UNITS = 128
DROPOUT = 0.2


class CourseraNetwork(Network):
    sample_rate = 44_100
    step_samples = STRIDE_FRAMES * HOP_SAMPLES
    first_step_samples = (KERNEL_FRAMES - 1) * HOP_SAMPLES + WINDOW_SAMPLES

    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.first_norm = (
            nn.Conv1d(BINS, FILTERS, KERNEL_FRAMES, STRIDE_FRAMES),
            nn.BatchNorm1d(FILTERS),
        )
        self.grus = nn.ModuleList(nn.GRU(inputs, GRU_UNITS, batch_first=True) for inputs in (FILTERS, GRU_UNITS))
        self.norms = nn.ModuleList(nn.BatchNorm1d(GRU_UNITS) for _ in self.grus)
        self.dropout, self.score = nn.Dropout(DROPOUT), nn.Linear(GRU_UNITS, 1)
        nn.init.constant_(self.score.bias, -3)  # the word is rare

    @staticmethod
    def features(samples: torch.Tensor) -> torch.Tensor:
        return power_spectrogram(samples, WINDOW_SAMPLES, HOP_SAMPLES)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        steps = self.dropout(self.first_norm(self.convolution(features.mT)).relu()).mT
        for gru, norm in zip(self.grus, self.norms, strict=True):
            steps = norm(self.dropout(gru(steps)[0]).mT).mT
        return self.score(self.dropout(steps))[..., 0]

    def start_training(self, params: TrainParams) -> list[dict[str, Any]]:
        return [{"params": self.parameters(), "lr": params.learning_rate, "weight_decay": 0}]

    def add_to(self, graph: Graph) -> str:
        gain, offset = norm_as_affine(self.first_norm)
        weight, bias = (
            array(self.convolution.weight) * gain[:, None, None],
            array(self.convolution.bias) * gain + offset,
        )
        convolved = graph.op("Conv", self._add_spectrogram(graph), weight, bias, strides=[STRIDE_FRAMES])
        steps = graph.op("Transpose", graph.op("Relu", convolved), perm=[2, 0, 1])
        for number, (gru, norm) in enumerate(zip(self.grus, self.norms, strict=True)):
            gain, offset = norm_as_affine(norm)
            steps = graph.op("Add", graph.op("Mul", _add_gru(graph, gru, steps, f"state_{number}"), gain), offset)
        return graph.op("Add", graph.op("MatMul", steps, array(self.score.weight).T), array(self.score.bias))

    def _add_spectrogram(self, graph: Graph) -> str:
        """[1, bins, frames], with the Fourier transform as a convolution."""
        overlap = self.first_step_samples - self.step_samples
        heard = graph.op("Concat", "audio_state", "samples", axis=0)
        graph.keep("audio_state", [overlap], graph.op("Slice", heard, [-overlap], [END]))
        waves = np.fft.rfft(np.diag(array(torch.hann_window(WINDOW_SAMPLES)))).T
        kernels = np.concatenate([waves.real, waves.imag])[:, None]
        parts = graph.op("Conv", graph.op("Reshape", heard, [1, 1, -1]), kernels, strides=[HOP_SAMPLES])
        return graph.op("ReduceSumSquare", graph.op("Reshape", parts, [2, BINS, -1]), axes=[0])


def _add_gru(graph: Graph, gru: nn.Module, steps: str, state: str) -> str:
    def gates(name: str) -> np.ndarray:
        reset, update, new = np.split(array(gru.get_parameter(f"{name}_l0")), 3)
        return np.concatenate([update, reset, new])[None]  # ONNX's order

    weights = gates("weight_ih"), gates("weight_hh"), np.hstack([gates("bias_ih"), gates("bias_hh")])
    outputs, last = graph.ops("GRU", 2, steps, *weights, "", state, hidden_size=GRU_UNITS, linear_before_reset=1)
    graph.keep(state, [1, 1, GRU_UNITS], last)
    return graph.op("Reshape", outputs, [-1, 1, GRU_UNITS])
