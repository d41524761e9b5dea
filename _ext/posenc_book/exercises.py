"""Put a chapter's exercises on its page, where its source links to their notebook."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx_exercise.nodes import is_exercise_node, is_extension_node

from posenc_book.languages import language
from posenc_course import exercises
from posenc_course.book import say
from posenc_course.exercises import Exercise, markdown

POINTER = re.compile(r"^.*\]\([\w-]+-exercises\.ipynb\).*$", re.M)
INTRODUCTION = (
    "Try each one before you open its hint. In the exercises' notebook, `exercises.check` runs"
    " your function and tells you what is wrong with it."
)
LAUNCH_BAR = "<!-- launch the exercises -->"


def code_cell(source: str, tags: str = "") -> str:
    return f"```{{code-cell}} ipython3\n:tags: [{tags}]\n\n{source}\n```"


def folded(kind: str, summary: str, blocks: list[str]) -> list[str]:
    return [f'<details class="posenc-{kind}"><summary>{summary}</summary>', *blocks, "</details>"]


def markup(exercise: Exercise) -> list[str]:
    question = [f"{{.posenc-badge}}\n{exercise.badge}", markdown(exercise.question)]
    solution = []
    if not exercise.function:  # The question's code runs here, so that its output is folded too.
        solution += [code_cell(c.source, "remove-input") for c in exercise.question if c.is_code]
    for cell in exercise.solution:
        solution.append(code_cell(cell.source) if cell.is_code else cell.source)
        if exercise.function and cell is exercise.answer:
            solution.append(code_cell(exercise.check))
    start = f"```{{solution-start}} {exercise.label}\n:label: {exercise.label}-solution\n```"
    return [
        f"::::{{exercise}} {exercise.title}\n:label: {exercise.label}",
        *question,
        *folded("hint", say(exercise.language, "Hint"), [markdown(exercise.hint)]),
        "::::",
        *folded(
            "solution",
            say(exercise.language, "Solution"),
            [start, *solution, "```{solution-end}\n```"],
        ),
    ]


def insert(app: Sphinx, page: str, source: list[str]) -> None:
    if not POINTER.search(source[0]):
        return
    app.env.note_dependency(str(exercises.path(language(app), page)))
    blocks = [say(language(app), INTRODUCTION), LAUNCH_BAR]
    blocks.append(code_cell(exercises.IMPORTS.format(language=language(app)), "hide-input"))
    for exercise in exercises.read(language(app), page):
        blocks += markup(exercise)
    source[0] = POINTER.sub(lambda _: "\n\n".join(blocks), source[0])


def detach(app: Sphinx, _doctree: nodes.document) -> None:
    """sphinx-exercise's index would drag whole pages, pictures and all, into Sphinx's cache."""
    for entry in getattr(app.env, "sphinx_exercise_registry", {}).values():
        if entry["docname"] == app.env.docname:
            entry["node"] = entry["node"].deepcopy()
            for node in entry["node"].findall():
                node.document = None


def tidy(_app: Sphinx, doctree: nodes.document, _page: str) -> None:
    """sphinx-exercise gives every body the same id, and puts titles in English brackets."""
    for node in doctree.findall(is_extension_node):
        for body in node.findall(nodes.section):
            body["ids"] = []
        if is_exercise_node(node):
            node[0].children = node[0].children[1:-1]


def setup(app: Sphinx) -> None:
    app.setup_extension("sphinx_exercise")
    app.connect("source-read", insert, priority=600)  # after other chapters are cut to outlines
    app.connect("doctree-read", detach)
    app.connect("doctree-resolved", tidy)
