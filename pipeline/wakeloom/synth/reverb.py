"""Convolve a mostly silent track with a room, in blocks, skipping the silence."""

import numpy as np

from wakeloom.sources.acoustics import LEAD_SAMPLES

# Many short transforms in one call use SIMD, and cost 40% of one long transform.
BLOCK_SAMPLES = 4096


def _blocks(samples: np.ndarray) -> np.ndarray:
    blocks = np.zeros((-(-len(samples) // BLOCK_SAMPLES), BLOCK_SAMPLES), np.float32)
    blocks.ravel()[: len(samples)] = samples
    return blocks


def _spectra(blocks: np.ndarray) -> np.ndarray:
    # numpy uses SIMD only on input that is padded already, and stays in float32 only with a norm.
    padded = np.zeros((len(blocks), 2 * BLOCK_SAMPLES), np.float32)
    padded[:, :BLOCK_SAMPLES] = blocks
    return np.fft.rfft(padded, norm="ortho")


def room_spectra(response: np.ndarray) -> np.ndarray:
    return _spectra(_blocks(response)) * np.float32(np.sqrt(2 * BLOCK_SAMPLES))


def reverberate(track: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The track as heard in the room, with every direct sound where it was."""
    blocks = _blocks(track)
    sounding = np.flatnonzero(blocks.any(axis=1))
    sums = np.zeros((len(blocks) + len(room), BLOCK_SAMPLES + 1), np.complex64)
    reached = np.zeros(len(sums), bool)
    for index, spectrum in zip(sounding, _spectra(blocks[sounding]), strict=True):
        sums[index : index + len(room)] += room * spectrum
        reached[index : index + len(room)] = True
    ringing = np.flatnonzero(reached[: len(blocks) + 1])
    wet = np.zeros((len(blocks) + 2) * BLOCK_SAMPLES, np.float32)
    for index, piece in zip(ringing, np.fft.irfft(sums[ringing], norm="ortho"), strict=True):
        wet[index * BLOCK_SAMPLES : (index + 2) * BLOCK_SAMPLES] += piece
    return wet[LEAD_SAMPLES : LEAD_SAMPLES + len(track)]
