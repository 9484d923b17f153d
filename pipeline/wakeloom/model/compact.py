"""The detector's network: the encoder, and a head that listens for one word."""

import torch
from torch import nn

from wakeloom.model.encoder import CHANNELS, Block, Encoder

HEAD_LAGS_STEPS = (5, 10)  # with the encoder's, 1.4 s of memory
HEAD_HIDDEN = 96
DROPPED_CHANNELS = 0.1  # so that the head cannot lean on a few that tell the training voices apart


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.head = nn.Sequential(*(Block(lag, hidden=HEAD_HIDDEN) for lag in HEAD_LAGS_STEPS))
        self.score = nn.Linear(CHANNELS, 1)
        nn.init.zeros_(self.score.weight)
        nn.init.constant_(self.score.bias, -4)  # the word is rare

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Log-mel [clips, frames, bands] to logits [clips, steps]."""
        encoded = self.encoder(features)
        kept = nn.functional.dropout(torch.ones_like(encoded[0]), DROPPED_CHANNELS, self.training)
        return self.score(self.head(encoded * kept))[..., 0].T
