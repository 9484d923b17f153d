"""The optional audiomentations effects. Each range is pinned to the scene's value, so none draws."""

import numpy as np

from wakeloom.audio import PCM_STEP
from wakeloom.synth.scene import Scene

EQ_Q = 1.0  # a sharper peak would ring past a word's end


def _pinned(**values: float) -> dict[str, float]:
    return {f"{bound}_{name}": value for name, value in values.items() for bound in ("min", "max")}


def distort(samples: np.ndarray, scene: Scene) -> np.ndarray:
    if scene["distortion"] is None:
        return samples
    import audiomentations  # takes seconds, which only users of these effects should pay

    effect = audiomentations.TanhDistortion(**_pinned(distortion=scene["distortion"]), p=1)
    return effect(samples * PCM_STEP, scene["sample_rate"]) / PCM_STEP


def colour(track: np.ndarray, scene: Scene) -> np.ndarray:
    """The microphone's and the channel's filters."""
    if scene["eq_centre_hz"] is None and scene["band_low_hz"] is None:
        return track
    import audiomentations

    filters = []
    if scene["eq_centre_hz"] is not None and scene["eq_gain_db"] is not None:
        peak = _pinned(center_freq=scene["eq_centre_hz"], gain_db=scene["eq_gain_db"], q=EQ_Q)
        filters.append(audiomentations.PeakingFilter(**peak, p=1))
    if scene["band_low_hz"] is not None and scene["band_high_hz"] is not None:
        filters.append(audiomentations.HighPassFilter(**_pinned(cutoff_freq=scene["band_low_hz"], rolloff=12), p=1))
        filters.append(audiomentations.LowPassFilter(**_pinned(cutoff_freq=scene["band_high_hz"], rolloff=24), p=1))
    # A filter's decay into digital silence reaches denormal numbers, which are many times slower.
    track = track + np.float32(1e-20)
    for effect in filters:
        track = effect(track, scene["sample_rate"])
    return track
