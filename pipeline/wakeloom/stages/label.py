from collections import Counter
from collections.abc import Iterable

from wakeloom.dataset.card import CARD_NAME, card_text, read_credits
from wakeloom.dataset.clips import plan_shards
from wakeloom.dataset.shards import LabelTask, write_shard
from wakeloom.errors import WakeloomError
from wakeloom.events import SPLITS
from wakeloom.files import code_fingerprint, fingerprint, prune, require_space, write_text
from wakeloom.project import Project
from wakeloom.sources.find import WORD_KINDS
from wakeloom.sources.store import shares_speakers
from wakeloom.workers import run_tasks

LABELLING_CODE = ("dataset/shards.py", "dataset/schema.py", "frames.py")
CARD_PARAMS = {"word", "seed", "split", "audio", "rooms", "clips", "mix", "labels"}  # none holds a path


class Plan:
    """The shards of a project's dataset, and the card that goes with them."""

    def __init__(self, project: Project) -> None:
        self._params, self._info, mixer = project.params, project.dataset_info(), project.mixer()
        self._stores = mixer.library().stores
        folders = [project.recordings, project.data / "corpora", project.data / "voices"]
        self._credits = [credit for folder in folders for credit in read_credits(folder / "credits.csv")]
        named_kinds = WORD_KINDS if self._params.dataset.real_names else ()
        names = {word.id: (word.file, word.speaker) for kind in named_kinds for word in self._stores[kind].recordings}
        self.clip_shards = plan_shards(mixer, self._params.clips, project.data / "clips")
        self.tasks = [
            LabelTask(shard.path, project.dataset / f"{shard.path.stem}.parquet", self._info, names)
            for shard in self.clip_shards
        ]
        labelling = fingerprint(self._info, names, code_fingerprint(LABELLING_CODE))
        self.stamps = [fingerprint(shard.made_from, labelling) for shard in self.clip_shards]

    def card(self, shard_tallies: Iterable[Counter[str]]) -> str:
        tallies: dict[str, Counter[str]] = {split: Counter() for split in SPLITS}
        for tally, shard in zip(shard_tallies, self.clip_shards, strict=True):
            tallies[shard.split].update(tally)
        return card_text(
            self._info,
            tallies,
            content_id=fingerprint(self.stamps),
            licence=self._params.dataset.licence,
            credits=self._credits,
            params=self._params.model_dump(mode="json", include=CARD_PARAMS),
            shares_speakers=shares_speakers(self._stores["positive"].recordings),
        )


def run(project: Project) -> None:
    plan, folder = Plan(project), project.dataset
    if not all(shard.is_finished() for shard in plan.clip_shards):
        raise WakeloomError("data/clips is unfinished or out of date: run `dvc repro`, or `wakeloom render` first")
    (folder / CARD_NAME).unlink(missing_ok=True)  # first, since the card vouches for the shards
    prune(folder, keep=[])
    require_space(folder, sum(shard.path.stat().st_size for shard in plan.clip_shards))
    tallies = list(run_tasks(write_shard, plan.tasks, "label", "shard"))
    write_text(folder / CARD_NAME, plan.card(tallies))
    total = sum(tallies, Counter())
    print(f"{folder}: {total['clips']:,} clips, {total['positive']:,} wake words, {total['bytes'] / 1e6:,.0f} MB.")
