"""Made-up backgrounds, so that a project with no recordings still hears more than hiss."""

import numpy as np


def _coloured(rng: np.random.Generator, samples: int, sample_rate: int) -> np.ndarray:
    hz = np.fft.rfftfreq(samples, 1 / sample_rate)
    knots = np.geomspace(30, sample_rate / 2, 10)
    gain_db = np.interp(hz, knots, rng.normal(0, 5, 10) - rng.uniform(0, 5) * np.arange(10))
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * 10 ** (gain_db / 20), samples)
    return noise / noise.std()


def _tone(rng: np.random.Generator, hz: float, seconds: np.ndarray) -> np.ndarray:
    return np.sum([rng.random() / n * np.sin(2 * np.pi * n * hz * seconds) for n in range(1, 8) if n * hz < 7000], 0)


def _fan(rng: np.random.Generator, seconds: np.ndarray, sample_rate: int) -> np.ndarray:
    return _coloured(rng, len(seconds), sample_rate) + _tone(rng, rng.uniform(50, 220), seconds)


def _road(rng: np.random.Generator, seconds: np.ndarray, sample_rate: int) -> np.ndarray:
    swell = np.interp(seconds, np.linspace(0, seconds[-1], 9), rng.uniform(0.2, 1, 9))
    return swell * _coloured(rng, len(seconds), sample_rate)


def _clatter(rng: np.random.Generator, seconds: np.ndarray, sample_rate: int) -> np.ndarray:
    track = 0.1 * _coloured(rng, len(seconds), sample_rate)
    knock = seconds[: sample_rate // 4]
    for start in rng.integers(len(seconds) - len(knock), size=round(4 * seconds[-1])):
        decay = rng.random() * np.exp(-knock * rng.uniform(20, 120))
        track[start : start + len(knock)] += decay * _coloured(rng, len(knock), sample_rate)
    return track


def _music(rng: np.random.Generator, seconds: np.ndarray, sample_rate: int) -> np.ndarray:
    track, beat = np.zeros(len(seconds)), round(rng.uniform(0.15, 0.4) * sample_rate)
    note = seconds[: 3 * beat]
    envelope = np.minimum(note / 0.01, 1) * np.exp(-5 * note / note[-1])
    for start in range(0, len(track) - len(note), beat):
        track[start : start + len(note)] += envelope * _tone(rng, 110 * 2 ** (rng.integers(36) / 12), note)
    return track


MAKERS = {"fan": _fan, "road": _road, "clatter": _clatter, "music": _music}


def make_background(kind: str, seed: list[int], seconds: float, sample_rate: int) -> np.ndarray:
    times = np.arange(round(seconds * sample_rate)) / sample_rate
    track = MAKERS[kind](np.random.default_rng(seed), times, sample_rate)
    return (0.25 * track / np.abs(track).max()).astype(np.float32)
