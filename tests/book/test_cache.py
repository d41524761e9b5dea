"""Which files of checks a page's outputs depend on. test_build.py tries it in a build."""

import jupytext
import pytest

from posenc_book import cache
from posenc_book.exercises import markup
from posenc_course import book, exercises

EVERY = {cache.checks_of(chapter) for chapter in book.chapters()}


@pytest.mark.parametrize("chapter", book.chapters())
def test_a_chapter_depends_on_its_own_checks_alone(chapter):
    blocks = [block for each in exercises.read("en", chapter) for block in markup(each)]
    page = jupytext.reads("\n\n".join([book.source("en", chapter), *blocks]), fmt="md:myst")
    code = [exercises.IMPORTS, *(cell.source for cell in page.cells if cell.cell_type == "code")]
    assert EVERY - cache.out_of_reach("\n".join(code)) == {cache.checks_of(chapter)}
    assert cache.checks_of(chapter) in cache.inputs()


@pytest.mark.parametrize(
    "code",
    [
        "exercises.check(name, answer)",
        'exercises.check(f"{chapter}/step", answer)',
        "from posenc import exercises as tutor",
        "from posenc.exercises import check",
        "from posenc.exercises.chapters.shaw import SPECS",
    ],
)
def test_code_that_could_run_any_check_depends_on_them_all(code):
    assert cache.out_of_reach(code) == set()


@pytest.mark.parametrize("line", ["from . import shaw", "import posenc.exercises.chapters.shaw"])
def test_a_check_that_borrows_from_another_depends_on_it(tmp_path, monkeypatch, line):
    monkeypatch.setattr(cache, "LIBRARY", tmp_path)
    cache.checks_of("rotary").parent.mkdir(parents=True)
    cache.checks_of("rotary").write_text(line)
    assert cache.checks_of("shaw") not in cache.out_of_reach('exercises.check("rotary/gap", f)')
