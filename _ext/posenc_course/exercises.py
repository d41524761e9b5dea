"""Read a chapter's exercises from their one source. docs/exercises.md describes the format."""

from dataclasses import dataclass, field
from pathlib import Path

import jupytext

from posenc_course.book import ROOT, chapters, say

KINDS = {
    "predict": "Predict, then run",
    "derive": "Derive",
    "implement": "Implement",
    "debug": "Find the bug",
}
LEVELS = {1: "warm-up", 2: "core", 3: "challenge"}

IMPORTS = """\
import math

import numpy as np
import torch

import posenc
from posenc import exercises, experiments, viz

viz.setup("{language}")"""


@dataclass(frozen=True)
class Cell:
    is_code: bool
    source: str


@dataclass
class Exercise:
    language: str
    chapter: str
    number: str
    name: str
    kind: str
    level: int
    title: str
    function: str | None  # what the check is given; without one, the answer is written in words
    question: list[Cell] = field(default_factory=list)
    hint: list[Cell] = field(default_factory=list)
    solution: list[Cell] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.chapter}-exercise-{self.name}"

    @property
    def badge(self) -> str:
        kind, level = (say(self.language, text) for text in (KINDS[self.kind], LEVELS[self.level]))
        return f"{kind} · {'★' * self.level}{'☆' * (len(LEVELS) - self.level)} {level}"

    @property
    def check(self) -> str:
        language = ', "zh"' if self.language == "zh" else ""
        return f'exercises.check("{self.chapter}/{self.name}", {self.function}{language})'

    @property
    def starter(self) -> Cell:
        """The cell that a student edits, in an exercise with a check."""
        (cell,) = (cell for cell in self.question if cell.is_code)
        return cell

    @property
    def answer(self) -> Cell:
        """What takes the starter's place."""
        return next(cell for cell in self.solution if cell.is_code)


def markdown(cells: list[Cell]) -> str:
    """Cells to be read and not run."""
    return "\n\n".join(f"```python\n{c.source}\n```" if c.is_code else c.source for c in cells)


def path(language: str, chapter: str) -> Path:
    return ROOT / "exercises" / language / f"{chapter}.md"


def read(language: str, chapter: str) -> list[Exercise]:
    found: list[Exercise] = []
    for cell in jupytext.reads(path(language, chapter).read_text("utf-8"), fmt="md:myst").cells:
        text, about = cell.source, cell.metadata
        if "exercise" in about:
            heading, _, text = text.partition("\n")
            exercise = Exercise(
                language,
                chapter,
                number=f"{chapters().index(chapter) + 1}.{len(found) + 1}",
                name=about["exercise"],
                kind=about["kind"],
                level=about["level"],
                title=heading.removeprefix("# "),
                function=about.get("check"),
            )
            found.append(exercise)
            part = exercise.question
        elif "part" in about:
            part = {"hint": exercise.hint, "solution": exercise.solution}[about["part"]]
        if text.strip():
            part.append(Cell(cell.cell_type == "code", text.strip()))
    return found
