"""A chapter's exercises as a notebook, for a student or for nbgrader to hand out and mark."""

from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from posenc_course import book, exercises
from posenc_course.book import say
from posenc_course.exercises import Cell, Exercise, markdown

HOW = (
    "Run the first cell, then take the exercises in any order. Where there is a check, write your"
    " function in torch or NumPy, run its cell, then run the check below it."
)
YOUR_ANSWER = "*Your answer: double-click to write it here.*"


def student_cells(language: str, chapter: str) -> list[NotebookNode]:
    return _cells(language, chapter, solved=False)


def teacher_cells(language: str, chapter: str) -> list[NotebookNode]:
    """The same cells with the answers in, which `nbgrader generate_assignment` takes out."""
    return _cells(language, chapter, solved=True)


def _cells(language: str, chapter: str, solved: bool) -> list[NotebookNode]:
    heading = say(language, "Exercises: {title}").format(title=book.title(language, chapter))
    imports = exercises.IMPORTS.format(language=language)
    cells = [
        new_markdown_cell(f"# {heading}\n\n{say(language, HOW)}"),
        new_code_cell(imports, metadata=_role("imports", locked=True)),
    ]
    for exercise in exercises.read(language, chapter):
        name = say(language, "Exercise {number}").format(number=exercise.number)
        cells.append(new_markdown_cell(f"## {name} · {exercise.title}\n\n{exercise.badge}"))
        cells += (_checked if exercise.function else _written)(exercise, solved)
    return cells


def _checked(exercise: Exercise, solved: bool) -> list[NotebookNode]:
    source = exercise.starter.source
    if solved:  # The answer redefines the starter, so a planted bug reaches the student.
        source += f"\n### BEGIN SOLUTION\n{exercise.answer.source}\n### END SOLUTION"
    marks = _role(f"{exercise.name}-check", grade=True, locked=True, points=exercise.level)
    return [
        *(_cell(cell) for cell in exercise.question if not cell.is_code),
        _hint(exercise),
        new_code_cell(source, metadata=_role(exercise.name, solution=True)),
        new_code_cell(exercise.check, metadata=marks),
    ]


def _written(exercise: Exercise, solved: bool) -> list[NotebookNode]:
    source = markdown(exercise.solution) if solved else say(exercise.language, YOUR_ANSWER)
    marks = _role(exercise.name, grade=True, solution=True, points=exercise.level)
    answer = new_markdown_cell(source, metadata=marks)
    return [*map(_cell, exercise.question), _hint(exercise), answer]


def _hint(exercise: Exercise) -> NotebookNode:
    name, text = say(exercise.language, "Hint"), markdown(exercise.hint)
    return new_markdown_cell(f":::{{admonition}} {name}\n:class: dropdown\n{text}\n:::")


def _cell(cell: Cell) -> NotebookNode:
    return (new_code_cell if cell.is_code else new_markdown_cell)(cell.source)


def _role(name: str, **role: Any) -> dict[str, Any]:
    """nbgrader's cell metadata. Students' notebooks carry it too, so any copy can be marked."""
    plain = {"grade": False, "solution": False, "locked": False, "task": False}
    return {
        "deletable": False,
        "nbgrader": {"schema_version": 3, "grade_id": name, **plain, **role},
    }
