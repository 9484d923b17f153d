import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wakeloom.errors import WakeloomError
from wakeloom.runtime.detector import Detector
from wakeloom.runtime.firings import FiringSaver
from wakeloom.runtime.pcm import PcmReader

CHUNK_SECONDS = 0.08
METER_CELLS = 20
METER_FLOOR_DB = -70
CLEAR_LINE = "\r\033[K"


def _from_stdin(rate: int, wanted_rate: int) -> Iterator[np.ndarray]:
    reader = PcmReader(rate, 2, 1, wanted_rate)
    while data := sys.stdin.buffer.read(2 * round(CHUNK_SECONDS * rate)):
        yield reader.read(data)
    yield reader.read(b"", last=True)


def _from_microphone(device: str | None, rate: int | None, wanted_rate: int) -> Iterator[np.ndarray]:
    try:
        import sounddevice
    except OSError as error:
        raise WakeloomError(f"{error}: install PortAudio (libportaudio2), or pipe raw PCM in") from error
    chosen = int(device) if device and device.isdecimal() else device
    try:
        rate = rate or round(sounddevice.query_devices(chosen, "input")["default_samplerate"])
        reader = PcmReader(rate, 2, 1, wanted_rate)
        with sounddevice.RawInputStream(rate, device=chosen, channels=1, dtype="int16") as stream:
            while True:
                yield reader.read(bytes(stream.read(round(CHUNK_SECONDS * rate))[0]))
    except (sounddevice.PortAudioError, ValueError) as error:
        raise WakeloomError(f"the microphone cannot be read ({error}); choose one with --device") from error


def _meter(samples: np.ndarray, score: float) -> str:
    def bar(share: float) -> str:
        return ("#" * round(METER_CELLS * min(1, share))).ljust(METER_CELLS, ".")

    level_db = max(METER_FLOOR_DB, 10 * np.log10(np.mean(samples**2) + 1e-12))
    return f"level {bar(1 - level_db / METER_FLOOR_DB)} {level_db:3.0f} dB   score {bar(score)} {score:.2f}"


def run(
    model: Path, threshold: float | None, save: Path | None, stdin: bool, rate: int | None, device: str | None
) -> None:
    detector = Detector(model, threshold)
    if stdin or (device is None and not sys.stdin.isatty() and not Path("/dev/stdin").is_char_device()):
        chunks = _from_stdin(rate or detector.sample_rate, detector.sample_rate)
    else:
        chunks = _from_microphone(device, rate, detector.sample_rate)
    saver = FiringSaver(save, "", detector.sample_rate) if save else None
    live = sys.stderr.isatty()

    def show(text: str) -> None:
        if live:
            print(CLEAR_LINE + text, end="", file=sys.stderr, flush=True)

    try:
        for samples in chunks:
            firings = detector.feed(samples)
            for firing in firings:
                show("")
                print(f"{detector.word}\t{firing.time:.2f}\t{firing.score:.4f}", flush=True)
            if saver:
                saver.feed(samples, firings)
            if live and len(detector.scores):
                show(_meter(samples, float(detector.scores.max())))
    finally:
        show("")
        if saver:
            saver.close()
