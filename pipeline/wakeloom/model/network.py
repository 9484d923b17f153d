"""What training and export need from a network."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import nn

from wakeloom.model.graph import Graph
from wakeloom.model.params import TrainParams

WORD_PARTS = 6  # about a phoneme each


class Network(nn.Module, ABC):
    """Takes features [clips, frames, bands], and gives logits [clips, steps] without looking ahead."""

    sample_rate: ClassVar[int]
    step_samples: ClassVar[int]
    first_step_samples: ClassVar[int]  # more than a step's, if the features are not padded

    @staticmethod
    @abstractmethod
    def features(samples: torch.Tensor) -> torch.Tensor:
        """[..., samples] to [..., frames, bands]."""

    @abstractmethod
    def start_training(self, params: TrainParams) -> list[dict[str, Any]]:
        """Set the first weights and the layers' modes. Returns the optimiser's groups."""

    @abstractmethod
    def add_to(self, graph: Graph) -> str:
        """The same arithmetic on a stream, from `samples` to logits."""

    def rehearse(
        self, features: torch.Tensor, word_parts: torch.Tensor, params: TrainParams
    ) -> tuple[torch.Tensor, torch.Tensor | float]:
        """The logits in training, with the network's own augmentation; and any loss of its own to add."""
        return self(features), 0.0
