"""The real round trip through nbgrader, from the marking archive and the teacher's commands."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbgrader.api import Gradebook

from posenc_course import book, exercises

NOTEBOOK = "sinusoidal-exercises.ipynb"
RIGHT = {e.name: e.answer.source for e in exercises.read("zh", "sinusoidal") if e.function}
ENDLESS = "def codes_of(positions, dim):\n    while True:\n        pass"


def nbgrader(course, *arguments):
    """By its path, with the environment not activated."""
    command = [Path(sys.executable).with_name("nbgrader"), *arguments]
    inactive = os.environ | {"PATH": os.defpath}
    return subprocess.run(command, cwd=course, env=inactive, capture_output=True, text=True)


def as_taught(course, step, *options):
    """Run a command as the archive's README gives it."""
    lines = (course / "README.md").read_text(encoding="utf-8").splitlines()
    (line,) = (line for line in lines if line.startswith(f".venv/bin/nbgrader {step}"))
    return nbgrader(course, *line.split()[1:], *options)


def answered(path, answers):
    notebook = nbformat.read(path, 4)
    for name, source in answers.items():
        cell(notebook, name).source = source
    return notebook


def cell(notebook, name):
    return next(c for c in notebook.cells if c.metadata.get("nbgrader", {}).get("grade_id") == name)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("language", book.LANGUAGES)
def test_every_released_notebook_is_the_students_own(unzip, language):
    course, students = unzip(f"posenc-marking-{language}"), unzip(f"posenc-student-{language}")
    assert nbgrader(course, "generate_assignment", "*").returncode == 0
    for chapter in book.chapters():
        name = f"{chapter}-exercises.ipynb"
        released = nbformat.read(course / "release" / chapter / name, 4)
        theirs = nbformat.read(next(students.glob(f"*/{name}")), 4)
        for one, other in zip(released.cells, theirs.cells, strict=True):
            if "nbgrader" in one.metadata:  # the rest differ in where their links lead
                assert one.source.strip() == other.source
                assert one.metadata.nbgrader.grade_id == other.metadata.nbgrader.grade_id


def test_release_mark_and_export(unzip):
    course = unzip("posenc-marking-zh")
    assert as_taught(course, "generate_assignment").returncode == 0
    released = course / "release" / "sinusoidal" / NOTEBOOK
    their_own = unzip("posenc-student-zh") / "02-sinusoidal" / NOTEBOOK

    edited = answered(released, {"codes-check": "pass", "far-check": "3"})
    cell(edited, "codes-check").metadata.nbgrader.points = 100
    cell(edited, "far-check").metadata.tags = ["skip-execution"]
    deleted = answered(released, {})
    deleted.cells.remove(cell(deleted, "far-check"))
    copied = answered(released, RIGHT | {"slow-pairs": "两边取对数。"})
    blank = answered(released, {})
    copied.cells += [cell(blank, name) for name in ("slow-pairs", "codes-check", "base-one")]
    cell(blank, "base-one").metadata.nbgrader.grade_id = "from-another-chapter"
    cell(copied, "far").metadata.nbgrader.schema_version = 99
    for number, each in enumerate(copied.cells):
        each.id = str(number)
    notebooks = {
        "copied": copied,
        "crashing": answered(released, {"codes": "import os; os._exit(1)"}),
        "deleted": deleted,
        "edited": edited,
        "endless": answered(released, RIGHT | {"codes": ENDLESS}),
        "half": answered(their_own, {"codes": RIGHT["codes"]}),
        "right": answered(released, RIGHT | {"slow-pairs": "两边取对数。"}),
        "untouched": answered(released, {}),
    }
    texts = {"broken": "not a notebook"} | {s: nbformat.writes(n) for s, n in notebooks.items()}
    for student, text in texts.items():
        folder = course / "submitted" / student / "sinusoidal"
        folder.mkdir(parents=True)
        (folder / NOTEBOOK).write_text(text, encoding="utf-8", newline="\r\n")  # from Windows
    submitted = contents(course / "submitted")

    log = as_taught(course, "autograde", "--Execute.timeout=20").stderr
    assert {student for student in texts if f"for student '{student}'" in log} == {
        "broken",
        "crashing",
    }
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}", "posenc") as gradebook:
        for student, marks in (("copied", 0), ("right", 2)):
            written = gradebook.find_grade("slow-pairs", Path(NOTEBOOK).stem, "sinusoidal", student)
            assert written.needs_manual_grade
            written.manual_score = marks
        gradebook.db.commit()
    assert as_taught(course, "generate_feedback").returncode == 0
    assert as_taught(course, "export").returncode == 0

    rows = list(csv.DictReader((course / "grades.csv").read_text().splitlines()))
    scores = {row["student_id"]: float(row["score"]) for row in rows}
    earned = {"right": 1 + 3 + 2, "half": 1, "endless": 3, "copied": 1 + 3}
    assert scores == dict.fromkeys(texts, 0) | earned
    assert {row["max_score"] for row in rows} == {"7.0"}
    feedback = next((course / "feedback" / "half").rglob("*.html")).read_text(encoding="utf-8")
    assert "位置 100 是对的" in feedback
    assert contents(course / "submitted") == submitted
