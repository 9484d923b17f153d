"""The standard recipe made with Lhotse's cuts, on audio held in memory.

python benchmarks/lhotse_peer.py POSITIVE_DIR NEGATIVE_DIR NOISE_DIR RIR_DIR OUT.parquet CLIPS

Lhotse is given the easier job: its speed change is plain resampling, and only the words are
reverberated, with their tails cut.
"""

import io
import random
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile as sf
from lhotse import Recording
from lhotse.cut import MixedCut, MixTrack, PaddingCut

RATE, SECONDS = 16_000, 10


def main(positive: str, negative: str, noise: str, rirs: str, out: str, clips: str) -> None:
    warnings.simplefilter("ignore")
    rng = random.Random(0)
    positives, negatives, noises, rooms = (
        [Recording.from_bytes(path.read_bytes(), path.stem) for path in sorted(Path(folder).glob("*.wav"))]
        for folder in (positive, negative, noise, rirs)
    )
    silence = MixTrack(PaddingCut("silence", SECONDS, RATE, feat_value=0, num_samples=SECONDS * RATE))

    def clip() -> dict:
        room = rng.choice(rooms) if rng.random() < 0.5 else None
        pools = [positives] * rng.randint(0, 4) + [negatives] * rng.randint(0, 2)
        tracks, labels = [silence], np.zeros(100 * SECONDS, np.uint8)
        for slot, pool in zip(rng.sample(range(6), len(pools)), pools, strict=True):
            word = rng.choice(pool).to_cut()
            word = word.perturb_speed(rng.choice([0.85, 0.9, 0.95, 1.05, 1.1, 1.15])) if rng.random() < 0.3 else word
            word = word.perturb_volume(rng.uniform(0.3, 1.5)) if rng.random() < 0.5 else word
            word = word.reverb_rir(room) if room else word
            tracks.append(MixTrack(word, offset=1.5 * slot))
            labels[round(100 * (1.5 * slot + word.duration)) :][:50] |= pool is positives
        cut = MixedCut("clip", tracks) if pools else silence.cut
        if rng.random() < 0.8:
            source = rng.choice(noises).to_cut()
            start = rng.randint(0, max(0, int(source.duration - SECONDS)))
            source = source.truncate(offset=start, duration=min(SECONDS, source.duration))
            cut = cut.mix(source.perturb_volume(10 ** (-rng.choice([5, 10, 15]) / 20)))
        sf.write(encoded := io.BytesIO(), cut.load_audio()[0, : SECONDS * RATE].clip(-1, 1), RATE, format="FLAC")
        return {"audio": encoded.getvalue(), "labels": labels}

    for _ in range(30):
        clip()
    began = time.perf_counter()
    pq.write_table(pa.Table.from_pylist([clip() for _ in range(int(clips))]), out, compression="none")
    print(f"{int(clips) / (time.perf_counter() - began):.0f} clips/s")


if __name__ == "__main__":
    main(*sys.argv[1:])
