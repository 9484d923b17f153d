"""Render a scene: a pure function of the scene and its sources."""

import math

import numpy as np

from wakeloom.audio import FULL_SCALE
from wakeloom.synth.effects import colour, distort
from wakeloom.synth.library import Library
from wakeloom.synth.reverb import reverberate
from wakeloom.synth.scene import NoiseLayer, Piece, Scene, words
from wakeloom.synth.stretch import change_speed

MAX_PEAK = 0.99
CUT_FADE_SECONDS = 0.005


def _piece_samples(piece: Piece, scene: Scene, library: Library) -> np.ndarray:
    source, level = library.sound(piece["recording"])
    start, end = piece["source_start"], piece["source_start"] + piece["source_samples"]
    samples = np.multiply(source[start:end], np.float32(piece["gain"] / level), dtype=np.float32)
    if piece["source_samples"] < len(source):  # a cut through sound would click
        ramp = np.linspace(0.1, 1, min(len(samples), round(CUT_FADE_SECONDS * scene["sample_rate"])))
        samples[: len(ramp)] *= ramp
        samples[-len(ramp) :] *= ramp[::-1]
    length = piece["end_sample"] - piece["start_sample"]
    samples = distort(change_speed(samples, length, piece["pitch"], scene["sample_rate"]), scene)
    return samples[::-1] if piece["reversed"] else samples


def _energy(samples: np.ndarray) -> float:
    # Not a dot product: BLAS would sum in another order with another number of threads.
    return float(np.einsum("i,i", samples, samples))


def _power_within(track: np.ndarray, pieces: list[Piece]) -> float:
    spans = [track[piece["start_sample"] : piece["end_sample"]] for piece in pieces]
    return sum(map(_energy, spans)) / sum(map(len, spans))


def _speech(scene: Scene, library: Library) -> np.ndarray:
    track = np.zeros(scene["clip_samples"], np.float32)
    for piece in scene["pieces"]:
        track[piece["start_sample"] : piece["end_sample"]] = _piece_samples(piece, scene, library)
    if not scene["pieces"]:
        return track
    heard = colour(reverberate(track, library.room(scene["room"])) if scene["room"] else track, scene)
    if heard is not track:  # rooms and filters leave the speech's level as it was
        heard *= math.sqrt(_power_within(track, scene["pieces"]) / (_power_within(heard, scene["pieces"]) + 1e-20))
    return heard


def _looped(layer: NoiseLayer, length: int, library: Library) -> np.ndarray:
    source, level = library.sound(layer["recording"])
    track, filled, start = np.empty(length, np.float32), 0, layer["source_start"]
    while filled < length:
        part = source[start : start + length - filled]
        track[filled : filled + len(part)] = part
        filled, start = filled + len(part), 0
    track *= layer["gain"] / level
    return track


def _noise(scene: Scene, library: Library) -> np.ndarray:
    noise, *others = (_looped(layer, scene["clip_samples"], library) for layer in scene["noise"])
    for other in others:
        noise += other
    return colour(noise, scene)


def render(scene: Scene, library: Library) -> np.ndarray:
    """The clip, as 16-bit samples."""
    mix = _speech(scene, library)
    if scene["snr_db"] is not None:
        spoken = words(scene)
        word_power = _power_within(mix, spoken) if spoken else scene["absent_word_gain"] ** 2
        noise = _noise(scene, library)
        noise_power = _energy(noise) / len(noise) + 1e-20
        noise *= math.sqrt(word_power / noise_power / 10 ** (scene["snr_db"] / 10))
        mix += noise
    peak = max(float(mix.max()), -float(mix.min()), 1e-9)
    mix *= FULL_SCALE * min(10 ** (scene["level_db"] / 20), MAX_PEAK / peak)
    return np.rint(mix, out=mix).astype(np.int16)
