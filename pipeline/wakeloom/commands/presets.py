"""Ready-made sets of params."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {
        "mix": {
            "positives": [0, 4],
            "negatives": [0, 2],
            "level_db": [-26, -26],
            "speed": {"p": 0.3, "rate": [0.85, 1.15], "pitch": [1, 1]},
            "gain": {"p": 0.5, "factor": [0.3, 1.5]},
            "reverb": {"p": 0.5},
            "noise": {
                "p": 0.8,
                "snr_db": [5, 15],
                "snr_step_db": 5,
                "layers": [1, 1],
                "background": 0.6,
                "talker": 0,
                "white": 0.2,
                "pink": 0.2,
            },
            "speech": {"p": 0},
            "near_miss": {"p": 0},
        },
        "labels": {"k": 50, "frame_rate_hz": 100},
        "train": {"spec_augment": {"masks": 3, "max_bands": 8, "max_frames": 15}},
    },
    "coursera": {
        "audio": {"sample_rate": 44_100},
        "mix": {
            "positives": [0, 4],
            "negatives": [0, 2],
            "level_db": [-26, -26],  # a linear spectrogram cannot follow a wide range of levels
            **{effect: {"p": 0} for effect in ("speed", "gain", "reverb", "speech", "near_miss")},
            "noise": {"p": 1, "snr_db": [10, 20], "layers": [1, 1], "talker": 0, "white": 0, "pink": 0},
        },
        "labels": {"k": 50, "frame_rate_hz": 137.5},
        "train": {
            "network": "coursera",
            "hours": 30,
            "data": "shards",
            "loss": "frame",
            "pretrained": False,
            "vary_features": False,
            "spec_augment": {"masks": 0},
        },
        "evaluate": {"refractory_seconds": 0.544},  # 75 steps
    },
}

STARTER_CORPORA: list[dict[str, Any]] = [
    {
        "kind": "speech",
        "path": "openslr/librispeech_asr",
        "config": "clean",
        "split": "train.100",
        "speaker_column": "speaker_id",
        "max_hours": 10,
        "max_minutes_a_speaker": 5,
        "licence": "CC BY 4.0",
        "credit": "LibriSpeech: Panayotov, Chen, Povey and Khudanpur",
    },
    {
        "kind": "background",
        "path": "ashraq/esc50",
        "max_hours": 2,
        "licence": "CC BY-NC 3.0",
        "credit": "ESC-50: Karol Piczak",
    },
    {
        "kind": "rooms",
        "path": "davidscripka/MIT_environmental_impulse_responses",
        "max_hours": 1,
        "licence": "see the dataset's card",
        "credit": "MIT impulse response survey: Traer and McDermott",
    },
]
