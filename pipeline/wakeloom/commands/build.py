from wakeloom.dataset.card import CARD_NAME
from wakeloom.dataset.on_ray import make_shards
from wakeloom.dataset.remote import RemoteShard, Storage, make_shard, read_tallies, upload_sources
from wakeloom.dataset.schema import SHARD_NAME
from wakeloom.errors import WakeloomError
from wakeloom.events import SPLITS
from wakeloom.project import Project
from wakeloom.stages.label import Plan
from wakeloom.workers import run_tasks


def run(url: str, ray: str | None) -> None:
    project, storage, card = Project.open(), Storage(url), f"dataset/{CARD_NAME}"
    mixer, plan, marker = project.mixer(), Plan(project), storage.path("wakeloom-build.txt")
    # A build deletes what it does not need, so it must own the place.
    if not storage.fs.exists(marker) and storage.fs.find(storage.path("")):
        raise WakeloomError(f"{url} holds other files; name an empty or new place")
    storage.fs.makedirs(storage.path(""), exist_ok=True)
    storage.fs.pipe_file(marker, b"`wakeloom build` manages everything here.\n")

    sources, fingerprints = upload_sources(storage, mixer), {split: mixer.fingerprint(split) for split in SPLITS}
    shards = [
        RemoteShard(storage.url, sources, clips, task, fingerprints[clips.split], stamp)
        for clips, task, stamp in zip(plan.clip_shards, plan.tasks, plan.stamps, strict=True)
    ]
    records, files = storage.names("finished"), storage.names("dataset")
    finished = {shard.name: shard.record for shard in shards if shard.record in records and shard.name in files}
    storage.remove(files & {card})  # first, since the card vouches for the shards
    storage.remove(records - set(finished.values()))
    storage.remove({name for name in files - set(finished) if SHARD_NAME.fullmatch(name.removeprefix("dataset/"))})
    missing = [shard for shard in shards if shard.name not in finished]
    if ray:
        make_shards(missing, ray)
    else:
        list(run_tasks(make_shard, missing, "build", "shard"))
    storage.put_text(plan.card(read_tallies(storage, shards)), card)
    storage.remove(storage.names("unfinished") | (storage.names("sources") - set(sources.values())))
    print(f"Made {len(missing)} shards and kept {len(finished)}, in {url.rstrip('/')}/dataset.")
