"""Clips as a PyTorch dataset."""

import itertools
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed
from torch.utils.data import IterableDataset, get_worker_info

from wakeloom.dataset.batches import Clips, StoredClips


class TorchClips(IterableDataset[dict[str, Any]]):
    """Each clip goes to one worker of one rank.

    All ranks get the same number, since distributed training hangs otherwise; so with several
    ranks, fewer clips than there are workers in all may be left over in an epoch.
    """

    def __init__(self, clips: Clips, rank: int | None = None, world_size: int | None = None) -> None:
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        self.rank = rank if rank is not None else torch.distributed.get_rank() if distributed else 0
        self.world_size = world_size or (torch.distributed.get_world_size() if distributed else 1)
        self._clips = clips
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # persistent workers see changes

    def set_epoch(self, epoch: int) -> None:
        self._epoch.fill_(epoch)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        worker = get_worker_info()
        number, workers = (worker.id, worker.num_workers) if worker else (0, 1)
        parts = workers * self.world_size
        clips = self._clips.clips(int(self._epoch), self.rank * workers + number, parts)
        if isinstance(self._clips, StoredClips) and self.world_size > 1:
            clips = itertools.islice(clips, len(self._clips) // parts)
        for ids, audio, labels, _ in self._clips.collate(clips, 1):
            yield {"id": ids[0], "audio": torch.from_numpy(audio[0]), "labels": torch.from_numpy(labels[0])}
