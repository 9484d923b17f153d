from pathlib import Path

from wakeloom.files import PACKAGE, write_text
from wakeloom.project import Project
from wakeloom.stages.graph import PACKAGE_LINK, PREPARED
from wakeloom.workers import worker_count


def link_package(folder: Path) -> None:
    link = folder / PACKAGE_LINK
    if link.resolve() != PACKAGE.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE.resolve(), target_is_directory=True)


def run(project: Project) -> None:
    worker_count()
    project.roots()
    if not PACKAGE.resolve().is_relative_to(project.folder.resolve() / "pipeline"):
        link_package(project.folder)
    write_text(project.folder / PREPARED, "The params are valid.\n")
