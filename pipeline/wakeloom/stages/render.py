from wakeloom.dataset.clips import plan_shards, read_clips, words_not_placed, write_clips
from wakeloom.files import prune, require_space
from wakeloom.project import Project
from wakeloom.workers import run_tasks


def run(project: Project) -> None:
    folder = project.data / "clips"
    shards = plan_shards(project.mixer(), project.params.clips, folder)
    missing = [shard for shard in shards if not shard.is_finished()]
    prune(folder, keep={shard.path for shard in shards} - {shard.path for shard in missing})
    require_space(folder, 2 * sum(shard.estimated_bytes() for shard in missing))  # the dataset will match it
    missing.sort(key=lambda shard: -len(shard.indices))  # small ones last, so that workers finish together
    for _ in run_tasks(write_clips, missing, "render", "shard"):
        pass
    clips = sum(len(shard.indices) for shard in missing)
    print(f"Rendered {clips:,} clips; kept {len(shards) - len(missing)} finished shards.")
    if shortfall := sum(words_not_placed(batch) for shard in shards for batch in read_clips(shard.path)):
        print(
            f"Shortfall: {shortfall:,} requested words did not fit in their clips, or had no recording in their split. "
            "Raise audio.clip_seconds, lower mix.positives or mix.negatives, or add recordings."
        )
