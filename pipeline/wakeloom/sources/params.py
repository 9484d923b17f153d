"""Params of the stages that gather sources."""

from typing import Annotated, Literal

from pydantic import Field

from wakeloom.params import Section, param

Share = Annotated[float, Field(gt=0, le=0.4, strict=True)]


class SplitParams(Section):
    validation: Share = param(0.1, "share of the sources kept for validation")
    test: Share = param(0.1, "share of the sources kept for the test")
    speech_validation: Share = param(0.2, "the same for running speech, which sets the threshold")


class RoomsParams(Section):
    per_type: int = param(40, "simulated rooms of each of the four types", ge=3, le=10_000, strict=True)


class VoicesParams(Section):
    count: Annotated[int, Field(ge=0, le=100_000, strict=True)] | Literal["auto"] = param(
        "auto", "synthetic voices; auto is 200 if the wake word has no recordings, else 0"
    )
    language: str = param("en-us", "an eSpeak NG language, such as en-gb, fr, de or cmn", min_length=2)
    mix_accents: bool = param(True, "in English, half the voices are American and half British", strict=True)
    pronunciation: str = param("", "the word spelt as it sounds, or IPA between slashes")
    near_misses: list[str] = param([], "words that must not wake the detector")
    takes: int = param(2, "of the wake word in each voice", ge=1, le=100, strict=True)
    other_words: int = param(3, "near misses and ordinary words in each voice", ge=1, le=100, strict=True)
    sentences: int = param(1, "in each voice", ge=0, le=100, strict=True)
    blend: bool = param(True, "mix Kokoro's 54 voices into new ones", strict=True)
    piper: list[str] = param([], "Piper voices to use as well, such as en_US-libritts_r-medium")


class CorpusParams(Section):
    kind: Literal["positive", "negative", "speech", "background", "rooms"] = param(..., "what it is used as")
    path: str = param(..., "the dataset's id on the Hub, or a local folder", min_length=1)
    config: str | None = param(None, "the dataset's configuration")
    split: str = param("train", "the dataset's split to read")
    revision: str | None = param(None, "a commit or tag, which keeps the project reproducible")
    audio_column: str = param("audio", "holds the audio")
    speaker_column: str | None = param(None, "names the speaker; without it, each row counts as its own")
    text_column: str | None = param(None, "holds the transcript; by default any usual name for one")
    max_hours: float = param(..., "reading stops here", gt=0, le=100_000, strict=True)
    max_minutes_a_speaker: float | None = param(None, "spreads the hours over more speakers", gt=0)
    licence: str = param("", "for the dataset card")
    credit: str = param("", "for the dataset card")
