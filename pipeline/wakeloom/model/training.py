"""Train the detector."""

import math
from collections.abc import Iterator

import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import trange

from wakeloom.errors import WakeloomError
from wakeloom.model.augment import spec_augment, vary_pronunciation, vary_voice_and_microphone
from wakeloom.model.encoder import FRAMES_PER_STEP, PRETRAINED
from wakeloom.model.lessons import Batch
from wakeloom.model.losses import LOSSES
from wakeloom.model.network import Network
from wakeloom.model.params import TrainParams

BATCH_SECONDS = 120
WARM_UP_SHARE = 0.05
AVERAGED_SHARE = 0.15  # of the steps, which the kept weights average over
FROZEN_BLOCKS = 4  # tuning these too takes 40% longer, for about as many misses
LOGGED_POINTS = 50


def batch_clips(clip_seconds: float) -> int:
    return max(2, round(BATCH_SECONDS / clip_seconds))


def _augmented(batch: Batch, params: TrainParams) -> torch.Tensor:
    features = vary_pronunciation(vary_voice_and_microphone(batch.features)) if params.vary_features else batch.features
    protected = batch.in_word.repeat_interleave(FRAMES_PER_STEP, dim=1)
    return spec_augment(features, **params.spec_augment.model_dump(), protected=protected)


def train(batches: Iterator[Batch], params: TrainParams) -> tuple[Network, list[tuple[int, float]]]:
    """The network, and the mean loss at intervals along the way."""
    # One thread, so that the weights do not depend on the machine's cores; the others mix clips.
    torch.set_num_threads(1)
    torch.manual_seed(params.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network()
    encoder_rate = params.encoder_rate if params.pretrained else 1
    if params.pretrained:
        network.encoder.load_state_dict(torch.load(PRETRAINED, weights_only=True))
        network.encoder.embed.requires_grad_(False)
        network.encoder.blocks[: FROZEN_BLOCKS if encoder_rate else None].requires_grad_(False)
    network.to(device).train()
    network.encoder.train(not params.pretrained)  # its statistics come from far more voices than these

    steps = math.ceil(params.hours * 3600 / BATCH_SECONDS)
    groups = [
        {"params": network.encoder.parameters(), "lr": params.learning_rate * encoder_rate},
        {"params": [*network.head.parameters(), *network.score.parameters()], "lr": params.learning_rate},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / (WARM_UP_SHARE * steps), 1.05 - step / steps)
    )
    decay = max(0, 1 - 1 / (AVERAGED_SHARE * steps))
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    history, recent = [], []
    for step in (progress := trange(1, steps + 1, desc="train", unit="step", mininterval=1)):
        batch = Batch(*(tensor.to(device) for tensor in next(batches)))
        loss = LOSSES[params.loss](network(_augmented(batch, params)), batch)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if step > steps // 2:
            averaged.update_parameters(network)
        recent.append(loss.item())
        if not math.isfinite(recent[-1]):
            raise WakeloomError("training diverged: lower train.learning_rate")
        if step % max(1, steps // LOGGED_POINTS) == 0:
            history.append((step, sum(recent) / len(recent)))
            progress.set_postfix(loss=f"{history[-1][1]:.4f}", refresh=False)
            recent = []
    assert isinstance(averaged.module, Network)
    return averaged.module, history
