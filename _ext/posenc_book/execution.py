"""Run the chapters against the checkout's library, and never show outputs of an older one."""

import hashlib
import os
import re
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ExtensionError

from posenc_book.languages import language
from posenc_course.book import ROOT

# One thread a kernel: the two languages run side by side, and sums keep one order everywhere.
KERNEL_ENVIRONMENT = {
    "POSENC_STATIC": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONPATH": str(ROOT / "src"),
}


def library_digest(root: Path = ROOT) -> str:
    """A fingerprint of everything, besides its own cells, that a chapter's outputs depend on."""
    digest = hashlib.sha256()
    for path in [root / "requirements.txt", *sorted((root / "src" / "posenc").rglob("*"))]:
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(root).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def choose_cache(app: Sphinx, config: Config) -> None:
    """The cache keys on cells alone, so each language and version of the library gets one."""
    os.environ.update(KERNEL_ENVIRONMENT)
    cache = app.doctreedir.parent / ".jupyter_cache" / f"{language(app)}-{library_digest()}"
    for stale in set(cache.parent.glob(f"{language(app)}-*")) - {cache}:
        shutil.rmtree(stale)
    config.nb_execution_cache_path = str(cache)  # Sphinx reads every page again when this changes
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
    app.connect("config-inited", choose_cache)
    app.connect("builder-inited", move_scratch_files, priority=600)
    app.connect("source-read", outline_other_chapters)
