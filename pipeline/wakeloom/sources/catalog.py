"""Turn folders of audio files into one store for each kind of source, split three ways."""

import errno
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wakeloom.audio import SAVED_FIRING_PREFIX, BadAudioError
from wakeloom.errors import WakeloomError
from wakeloom.events import SPLITS
from wakeloom.files import code_fingerprint, file_fingerprint, fingerprint, prune, read_json, write_json
from wakeloom.sources.cut import Cutting, cut
from wakeloom.sources.duplicates import find_duplicates
from wakeloom.sources.find import KINDS, WORD_KINDS, LeftOut, Root, SourceFile, find_sources
from wakeloom.sources.overrides import read_spans, read_splits
from wakeloom.sources.params import SplitParams
from wakeloom.sources.spans import MAX_WORD_SECONDS
from wakeloom.sources.split import assign_splits
from wakeloom.sources.store import Recording, Store, store_path, write_store
from wakeloom.tables import plain_name
from wakeloom.workers import run_tasks

DECODING_CODE = ("audio.py", *(f"sources/{name}.py" for name in ("acoustics", "cut", "spans", "truncation")))
PAUSE_IN_WORD_SECONDS = 0.35
PAUSE_IN_PHRASE_SECONDS = 0.75
USUAL_LENGTHS = (0.4, 1.9)  # times the median; beyond this a take is not one whole wake word
FILES_A_TASK = 16


@dataclass
class Catalog:
    recordings: dict[str, list[Recording]] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    decoded_files: int = 0


class _Job(NamedTuple):
    source: SourceFile
    content_id: str
    cutting: Cutting
    made_from: str
    scratch: Path


def _decode(jobs: list[_Job]) -> list[LeftOut]:
    left_out = []
    for job in jobs:
        pieces = cut(job.source.path, fingerprint(job.content_id), job.cutting)
        origin = {"made_from": job.made_from, "salt": job.content_id}
        try:
            write_store(job.scratch, ((r._replace(**origin), pcm) for r, pcm in pieces))  # type: ignore[arg-type]
        except BadAudioError as error:
            left_out.append(LeftOut(job.source.name, error.cause))
    return left_out


class _Decoded:
    """Finds a file's recordings in the last run's stores, or else in this run's scratch files."""

    def __init__(self, folder: Path) -> None:
        self.scratch = folder / ".decoding"
        self._kept: dict[str, list[tuple[Recording, Store]]] = defaultdict(list)
        for kind in KINDS:
            if store_path(folder, kind).exists():
                store = Store(store_path(folder, kind))
                for recording in store.recordings:
                    self._kept[recording.made_from].append((recording, store))

    def has(self, made_from: str) -> bool:
        return made_from in self._kept or (self.scratch / made_from).exists()

    def get(self, made_from: str) -> list[tuple[Recording, Store]]:
        if made_from in self._kept:
            return self._kept[made_from]
        store = Store(self.scratch / made_from)
        return [(recording, store) for recording in store.recordings]

    def samples(self, recordings: Iterable[Recording]) -> Iterator[np.ndarray]:
        made_from, store = "", None
        for recording in recordings:
            if store is None or recording.made_from != made_from:
                made_from, store = recording.made_from, self.get(recording.made_from)[0][1]
            yield store.read(recording.id)


@dataclass
class Cataloguer:
    roots: list[Root]  # the user's own folder first
    folder: Path
    splits_record: Path
    word: str
    sample_rate: int
    seed: int
    shares: SplitParams

    def run(self) -> Catalog:
        catalog, decoded = Catalog(), _Decoded(self.folder)
        sources = []
        for root in self.roots:
            found, left_out = find_sources(root)
            sources += [source for source in found if source.kind != "real"]
            catalog.left_out += left_out
        own_folder = self.roots[0].folder
        marked = read_spans(own_folder / "spans.csv", sources)
        chosen_splits = read_splits(own_folder / "splits.csv", sources)

        jobs = self._plan(sources, marked, decoded, catalog)
        new = [job for job in jobs if not decoded.has(job.made_from)]
        tasks = [new[first : first + FILES_A_TASK] for first in range(0, len(new), FILES_A_TASK)]
        for left_out in run_tasks(_decode, tasks, "catalog", "batch"):
            catalog.left_out += left_out
        catalog.decoded_files = len(new)

        recordings: dict[str, list[Recording]] = {kind: [] for kind in KINDS}
        for job in jobs:
            if decoded.has(job.made_from):
                _, name, kind, speaker, synthetic = job.source
                named = {"file": name, "speaker": speaker, "synthetic": synthetic, "split": ""}
                recordings[kind] += [r._replace(**named) for r, _ in decoded.get(job.made_from)]  # type: ignore[arg-type]
        unused = self._unusable_words(recordings, marked, decoded)
        catalog.left_out += [LeftOut(r.file, cause) for r, cause in unused.items()]
        unused_ids = {recording.id for recording in unused}
        self._require_positives(sum(r.id not in unused_ids for r in recordings["positive"]), catalog)

        # Unused words stay in the store with no split, so that their files are not decoded again.
        placed = self._place(recordings, unused_ids, chosen_splits)
        for kind, members in placed.items():
            path = store_path(self.folder, kind)
            if not path.exists() or Store(path).recordings != members:
                write_store(path, zip(members, decoded.samples(members), strict=True))
            catalog.recordings[kind] = [recording for recording in members if recording.split]
        prune(self.folder, keep=[store_path(self.folder, kind) for kind in KINDS])
        catalog.left_out.sort()
        return catalog

    def _plan(
        self,
        sources: list[SourceFile],
        marked: dict[str, list[tuple[float, float]]],
        decoded: _Decoded,
        catalog: Catalog,
    ) -> list[_Job]:
        code = code_fingerprint(DECODING_CODE)
        is_phrase = len(self.word.split()) > 1 or not self.word.isascii()  # some scripts have no spaces
        first_with: dict[str, str] = {}
        jobs = []
        for source in sources:
            try:
                if not source.path.is_file():
                    raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
                content_id = file_fingerprint(source.path)
            except OSError as error:
                catalog.left_out.append(LeftOut(source.name, f"cannot be read ({error.strerror})"))
                continue
            if source.path.stat().st_size and first_with.setdefault(content_id, source.name) != source.name:
                catalog.left_out.append(LeftOut(source.name, f"a copy of {first_with[content_id]}"))
                continue
            pause = PAUSE_IN_PHRASE_SECONDS if is_phrase and source.kind == "positive" else PAUSE_IN_WORD_SECONDS
            whole = source.kind == "negative" and source.path.name.startswith(SAVED_FIRING_PREFIX)
            cutting = Cutting(source.kind, self.sample_rate, pause, marked.get(source.name, []), whole)
            made_from = fingerprint(code, content_id, cutting)
            jobs.append(_Job(source, content_id, cutting, made_from, decoded.scratch / made_from))
        return jobs

    def _unusable_words(
        self, recordings: dict[str, list[Recording]], marked: Iterable[str], decoded: _Decoded
    ) -> dict[Recording, str]:
        rate, unused = self.sample_rate, {}
        for synthetic in (False, True):
            takes = [take for take in recordings["positive"] if take.synthetic == synthetic]
            usual = float(np.median([take.length for take in takes] or [0]))
            shortest, longest = (usual * factor for factor in USUAL_LENGTHS)
            for take in takes:
                if take.file not in marked and not shortest <= take.length <= min(longest, MAX_WORD_SECONDS * rate):
                    unused[take] = (
                        f"the sound at {take.start_in_file / rate:.2f} s lasts {take.length / rate:.2f} s, and "
                        f"the wake word usually {usual / rate:.2f} s (the limit is {MAX_WORD_SECONDS:g} s); "
                        "if it holds the word, mark that in spans.csv"
                    )
        # Synthetic takes are left alone: one voice's takes are all in one split, and often near equal.
        words = [r for kind in WORD_KINDS for r in recordings[kind] if not r.synthetic and r not in unused]
        for copy, original in find_duplicates(list(decoded.samples(words))):
            if words[copy].file != words[original].file:
                start_seconds = words[copy].start_in_file / rate
                unused[words[copy]] = f"the take at {start_seconds:.2f} s is also in {words[original].file}"
        return unused

    def _require_positives(self, count: int, catalog: Catalog) -> None:
        if count < len(SPLITS):
            causes = "".join(f"\n  {file}: {cause}" for file, cause in sorted(catalog.left_out)[:20])
            raise WakeloomError(
                f"{self.roots[0].folder / 'positive'} has {count} usable takes of the wake word, and each of the "
                "three splits needs one. Add takes, or set voices.count and run `dvc repro` to synthesize them."
                + (f"\nLeft out:{causes}" if causes else "")
            )

    def _place(
        self, recordings: dict[str, list[Recording]], unused_ids: set[str], chosen: dict[str, str]
    ) -> dict[str, list[Recording]]:
        basis = {"seed": self.seed, **self.shares.model_dump()}
        record = read_json(self.splits_record) if self.splits_record.exists() else {}
        settled = {**(record["splits"] if record.get("basis") == basis else {}), **chosen}
        present: dict[str, str] = {}
        speaker_ids: dict[str, str] = {}
        placed = {}
        for kind, members in recordings.items():
            used = [recording for recording in members if recording.id not in unused_ids]
            validation = self.shares.speech_validation if kind == "speech" else self.shares.validation
            shares = {"validation": validation, "test": self.shares.test}
            split_of: dict[str, str] = {}
            for synthetic in (False, True):
                group = [recording for recording in used if recording.synthetic == synthetic]
                units = _units(kind, group, has_others=len(group) < len(used))
                amounts: Counter[str] = Counter()
                for recording, unit in zip(group, units, strict=True):
                    amounts[unit] += 1 if kind in (*WORD_KINDS, "rooms") else recording.length
                    if Path(plain_name(recording.file)).name.startswith(SAVED_FIRING_PREFIX) and kind == "negative":
                        settled.setdefault(unit, "train")
                splits = assign_splits(amounts, shares, settled, self.seed)
                if kind == "positive" and len(group) == len(used) > 0 and len(set(splits.values())) < len(SPLITS):
                    raise WakeloomError(
                        f"no speaker of the wake word is left for one of the splits {', '.join(SPLITS)}: change "
                        f"splits.csv, add a speaker, or delete {self.splits_record} to split afresh"
                    )
                settled |= splits
                present |= splits
                split_of |= {recording.id: splits[unit] for recording, unit in zip(group, units, strict=True)}
            for recording in used:
                # Salted, so that a published id cannot be matched against a list of names.
                speaker_ids.setdefault(recording.speaker, fingerprint(recording.speaker, recording.salt)[:12])
            placed[kind] = [
                r._replace(split=split_of.get(r.id, ""), speaker_id=speaker_ids.get(r.speaker, "")) for r in members
            ]
        write_json(self.splits_record, {"basis": basis, "splits": dict(sorted(present.items()))})
        return placed


def _units(kind: str, group: list[Recording], has_others: bool) -> list[str]:
    """What is split: speakers, but takes when the wake word has too few speakers for three splits."""
    speakers = [recording.speaker for recording in group]
    if kind == "positive" and not has_others and len(set(speakers)) < len(SPLITS):
        return [recording.id for recording in group]
    return speakers
