"""Run the chapters against the checkout's library: all of them, or only one."""

import os
import re
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ExtensionError

from posenc_course.book import ROOT

# One thread a kernel: the two languages run side by side, and sums keep one order everywhere.
KERNEL_ENVIRONMENT = {
    "POSENC_STATIC": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONPATH": str(ROOT / "src"),
}


def prepare(app: Sphinx, config: Config) -> None:
    os.environ.update(KERNEL_ENVIRONMENT)
    if config.only_chapter and not (app.srcdir / f"{config.only_chapter}.md").exists():
        raise ExtensionError(f"there is no chapter {config.only_chapter}.md in {app.srcdir}")


def move_scratch_files(app: Sphinx) -> None:
    """MyST-NB keeps them beside the output folder, which for zh/ is inside the published site."""
    env: Any = app.env
    env.mystnb_config = env.mystnb_config.copy(output_folder=str(app.doctreedir / "executed"))


def outline_other_chapters(app: Sphinx, page: str, source: list[str]) -> None:
    """When previewing one chapter, keep only what its links need of the others."""
    if app.config.only_chapter not in ("", page):
        title = re.findall(r"^# .*", source[0], flags=re.MULTILINE)[:1]
        targets = re.findall(r"^\([\w-]+\)=$", source[0], flags=re.MULTILINE)
        source[0] = "\n\n".join([*targets, *title])


def setup(app: Sphinx) -> None:
    app.add_config_value("only_chapter", os.environ.get("POSENC_CHAPTER", ""), "env")
    app.connect("config-inited", prepare)
    app.connect("builder-inited", move_scratch_files, priority=600)
    app.connect("source-read", outline_other_chapters)
