from wakeloom.dataset.card import CREDIT_COLUMNS
from wakeloom.files import prune
from wakeloom.project import Project
from wakeloom.sources.find import Root, find_sources
from wakeloom.tables import write_table

AUTOMATIC_VOICES = 200


def voice_count(project: Project) -> int:
    params = project.params
    if params.voices.count != "auto":
        return params.voices.count
    sources = [*find_sources(Root(project.recordings))[0], *params.corpora]
    return 0 if any(source.kind == "positive" for source in sources) else AUTOMATIC_VOICES  # type: ignore[attr-defined]


def run(project: Project) -> None:
    params, folder = project.params, project.data / "voices"
    if not (count := voice_count(project)):
        prune(folder, keep=[])
        write_table(folder / "credits.csv", CREDIT_COLUMNS, [])  # DVC warns of an empty folder at every stage
        return
    from wakeloom.sources.voices.synthesize import synthesize  # needs an extra that others can do without

    kept, rejected = synthesize(folder, params.word, count, params.voices, params.audio.sample_rate, params.seed)
    print(f"{count} synthetic voices made {kept} takes; {rejected} more failed, and are in {folder / 'rejected.csv'}.")
