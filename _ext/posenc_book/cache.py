"""Keep a page's outputs until something that it could show has changed."""

import hashlib
import re
import shutil
import sys
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import jupytext
from sphinx.application import Sphinx

from posenc_book.languages import language
from posenc_course.book import ROOT, pages

LIBRARY = ROOT / "src" / "posenc"
CHECK = re.compile(r'\bexercises\.check\("([\w-]+)/[\w-]+",')
PLAIN_IMPORT = re.compile(r"^from posenc(\.exercises\.spec)? import [\w, ]+$", re.M)
OTHER_USE = re.compile(r"\bexercises\b|\bfrom \.")


def inputs() -> set[Path]:
    """Every file that a cell's output can depend on."""
    files = {p for p in LIBRARY.rglob("*") if p.is_file() and "__pycache__" not in p.parts}
    return files | {ROOT / "requirements.txt"}


def checks_of(page: str) -> Path:
    return LIBRARY / "exercises" / "chapters" / f"{page.replace('-', '_')}.py"


def out_of_reach(code: str) -> set[Path]:
    """The files of checks that this code cannot run. Where it is hard to tell, there are none."""
    named = {checks_of(page) for page in CHECK.findall(code)}
    for text in (code, *(path.read_text(encoding="utf-8") for path in named if path.exists())):
        if OTHER_USE.search(PLAIN_IMPORT.sub(_aliases, CHECK.sub("", text))):
            return set()
    return {checks_of(page) for page in pages()} - named


def _aliases(statement: re.Match[str]) -> str:
    """An import is harmless unless it gives the exercises another name."""
    return statement[0] if " as " in statement[0] else ""


def fingerprint(files: Iterable[Path]) -> str:
    # requirements.txt leaves the versions of Python and torch open.
    versions = [sys.version, *(torch.version for torch in distributions(name="torch"))]
    digest = hashlib.sha256(" ".join(versions).encode())
    for path in sorted(files):
        digest.update(path.relative_to(ROOT).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def choose_cache(app: Sphinx, page: str, source: list[str]) -> None:
    """MyST-NB's cache keys on cells alone, so each state of a page's inputs gets its own."""
    cells = jupytext.reads(source[0], fmt="md:myst").cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    folder = app.doctreedir.parent / ".jupyter_cache" / language(app) / page
    cache = folder / fingerprint(inputs() - out_of_reach(code))
    if code:  # a page cut to its outline keeps its outputs for later
        for stale in set(folder.glob("*")) - {cache}:
            shutil.rmtree(stale)
    env: Any = app.env
    env.mystnb_config = env.mystnb_config.copy(execution_cache_path=str(cache))


def setup(app: Sphinx) -> None:
    # When this changes, Sphinx reads every page again, and each looks for its own cache.
    app.add_config_value("library_fingerprint", fingerprint(inputs()), "env")
    app.connect("source-read", choose_cache, priority=700)  # once the exercises are on the page
