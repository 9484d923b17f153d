"""Text to IPA phonemes, and near misses made from them."""

import ctypes
import random
import re
from functools import cache

from wakeloom.errors import WakeloomError

Phonemes = list[str]  # " " stands between words; a stress mark goes with its vowel

ESPEAK_NO_PLAYBACK = 2
ESPEAK_UTF8 = 1
ESPEAK_IPA_WITH_BARS = 2 | ord("|") << 8
VOWELS = set("aeiouyæøœɐɑɒɔəɚɛɜɤɨɪɯʊʌʏᵻ")
SPARE_CONSONANTS = ["b", "d", "f", "h", "k", "l", "m", "n", "p", "s", "t", "v", "w", "z", "ʃ"]
SPARE_VOWELS = ["a", "i", "u", "ɔ", "ɛ"]

PINYIN_INITIALS = dict(
    pair.split("=") for pair in ("b=p p=pʰ d=t t=tʰ g=k k=kʰ h=x j=ʨ q=ʨʰ x=ɕ zh=ꭧ ch=ꭧʰ sh=ʂ r=ɻ z=ʦ c=ʦʰ").split()
)
PINYIN_FINALS = dict(
    pair.split("=")
    for pair in (
        "o=wo e=ɤ ao=au en=ən ang=aŋ eng=əŋ ong=ʊŋ er=ɚ ia=ja ie=je iao=jau iou=jou ian=jɛn iang=jaŋ ing=iŋ iong=jʊŋ "
        "ua=wa uo=wo uai=wai uei=wei uan=wan uen=wən uang=waŋ ueng=wəŋ v=y ve=ɥe van=ɥɛn vn=yn"
    ).split()
)
TONES = {"1": "→", "2": "↗", "3": "↓", "4": "↘"}


@cache
def _espeak() -> ctypes.CDLL:
    import espeakng_loader

    library = ctypes.CDLL(espeakng_loader.get_library_path())
    library.espeak_Initialize(ESPEAK_NO_PLAYBACK, 0, espeakng_loader.get_data_path().encode(), 0)
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    return library


def _through_espeak(text: str, language: str) -> Phonemes:
    library = _espeak()
    if library.espeak_SetVoiceByName({"en-gb": "en"}.get(language, language).encode()) != 0:
        raise WakeloomError(f"params.yaml: voices.language: must be an eSpeak NG language such as fr, not {language!r}")
    rest, words = ctypes.c_char_p(text.encode()), []
    while rest.value:
        clause = library.espeak_TextToPhonemes(ctypes.byref(rest), ESPEAK_UTF8, ESPEAK_IPA_WITH_BARS).decode()
        words += re.sub(r"\([a-z-]+\)|-", "", clause).split()  # drop notes of a change of language
    phonemes = [phoneme for phoneme in "| |".join(words).split("|") if phoneme]
    # eSpeak writes the vowel of "bird" alike in both accents, and leaves the American r unsaid.
    return [phoneme.replace("ɜː", "ɜɹ") for phoneme in phonemes] if language == "en-us" else phonemes


def _mandarin(text: str) -> Phonemes:
    """eSpeak's Mandarin loses the tones, which Kokoro needs."""
    from pypinyin import Style, lazy_pinyin

    initials = lazy_pinyin(text, Style.INITIALS)
    phonemes = []
    for initial, final in zip(initials, lazy_pinyin(text, Style.FINALS_TONE3, tone_sandhi=True), strict=True):
        rhyme = final.rstrip("1234")
        sound = "ɨ" if rhyme == "i" and initial[:1] in tuple("zcsr") else PINYIN_FINALS.get(rhyme, rhyme)
        vowel = sound.rstrip("nŋ")
        phonemes += [PINYIN_INITIALS.get(initial, initial), vowel + TONES.get(final[-1:], ""), sound[len(vowel) :]]
    return [phoneme for phoneme in phonemes if phoneme]


def to_phonemes(text: str, language: str) -> Phonemes:
    if ipa := re.fullmatch(r"/(.+)/", text.strip()):
        return re.findall(r"[ˈˌ]?.[ːʰ\u0300-\u036f→↗↓↘]*", ipa[1])
    language, phonemes = language.lower(), []
    if language not in ("cmn", "zh"):
        return _through_espeak(text, language)
    for chinese, other in re.findall(r"([\u3400-\u9fff]+)|([^\u3400-\u9fff]+)", text):
        phonemes += [*(_mandarin(chinese) if chinese else _through_espeak(other, "en-us")), " "]
    return phonemes[:-1]


def _is_vowel(phoneme: str) -> bool:
    return not VOWELS.isdisjoint(phoneme)


def sounds(phonemes: Phonemes) -> str:
    """For comparing: without stress, length or word breaks."""
    return re.sub("[ ˈˌː]", "", "".join(phonemes))


def near_miss(word: Phonemes, rng: random.Random) -> Phonemes:
    """The word with a whole syllable changed. One changed sound would be just another accent."""
    vowel = rng.choice([index for index, phoneme in enumerate(word) if _is_vowel(phoneme)] or [0])
    first = last = vowel
    while first > 0 and word[first - 1] != " " and not _is_vowel(word[first - 1]):
        first -= 1
    while last + 1 < len(word) and word[last + 1] != " " and not _is_vowel(word[last + 1]):
        last += 1

    def other(choices: Phonemes) -> str:
        return rng.choice([sound for sound in choices if sound not in "".join(word[first : last + 1])] or choices)

    stress, tone = word[vowel][:1] if word[vowel][:1] in "ˈˌ" else "", "".join(set(word[vowel]) & {*TONES.values()})
    coda = [other(SPARE_CONSONANTS)] if last > vowel else []
    return [*word[:first], other(SPARE_CONSONANTS), stress + other(SPARE_VOWELS) + tone, *coda, *word[last + 1 :]]
