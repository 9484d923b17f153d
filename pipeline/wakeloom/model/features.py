"""Causal log-mel features."""

import numpy as np
import torch

SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 512
HOP_SAMPLES = 320
BANDS = 40
POWER_FLOOR = 1e-6  # about the rounding noise of 16-bit audio, so digital silence looks ordinary
LOG_CENTRE, LOG_SCALE = -4.0, 4.0  # bring speech to about zero mean and unit spread


def mel_filters(bands: int, window_samples: int, sample_rate: int, low_hz: float, high_hz: float) -> np.ndarray:
    """Triangles of height one on the HTK mel scale, as [frequency bins, bands]."""
    low_mel, high_mel = 2595 * np.log10(1 + np.array([low_hz, high_hz]) / 700)
    corners = 700 * (10 ** (np.linspace(low_mel, high_mel, bands + 2) / 2595) - 1)
    bin_hz = np.fft.rfftfreq(window_samples, 1 / sample_rate)
    triangles = [np.interp(bin_hz, corners[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.stack(triangles, axis=1).astype(np.float32)


MEL_FILTERS = mel_filters(BANDS, WINDOW_SAMPLES, SAMPLE_RATE, 60, 7400)


def power_spectrogram(samples: torch.Tensor, window_samples: int, hop_samples: int) -> torch.Tensor:
    """[..., samples] to [..., frames, bins], with a periodic Hann window and no padding."""
    frames = samples.unfold(-1, window_samples, hop_samples)
    spectrum = torch.fft.rfft(frames * torch.hann_window(window_samples, device=samples.device))
    return torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)


def log_mel(samples: torch.Tensor) -> torch.Tensor:
    """[..., samples] to [..., frames, bands]. Frame t ends at sample (t + 1) * HOP_SAMPLES."""
    padded = torch.nn.functional.pad(samples, (WINDOW_SAMPLES - HOP_SAMPLES, 0))
    power = power_spectrogram(padded, WINDOW_SAMPLES, HOP_SAMPLES)
    return torch.log(power @ torch.from_numpy(MEL_FILTERS).to(samples.device) + POWER_FLOOR)
