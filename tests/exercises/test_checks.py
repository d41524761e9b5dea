"""Every check against answers written apart from it.

Each file in answers/ holds, for one chapter, OTHER: right answers for NumPy, by another method;
and WRONG: edits (old, new, words of the feedback) that put a mistake into the worked solution.
"""

import re
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from posenc.exercises import check
from posenc.exercises.attempts import as_float64, attempt, holds_numbers
from posenc.exercises.chapters import specs
from posenc_course import exercises

HAN = re.compile("[\u4e00-\u9fff]")
every_check = pytest.mark.parametrize("name", specs())


@cache
def exercise(name):
    chapter, short = name.split("/")
    return next(e for e in exercises.read("en", chapter) if e.name == short)


def answers(name, kind):
    chapter, short = name.split("/")
    path = Path(__file__).parent / "answers" / f"{chapter.replace('-', '_')}.py"
    return runpy.run_path(path)[kind][short]


def define(name, source):
    names = {}
    exec(exercises.IMPORTS.rpartition("\n")[0] + "\n" + source, names)
    return names[exercise(name).function]


def named(name):
    spec = specs()[name]
    return [m.text for m in spec.mistakes] + [case.symptom for case in spec.cases if case.symptom]


@every_check
def test_the_oracle_answers_every_case(name):
    spec = specs()[name]
    assert len(spec.cases) >= 3
    for case in spec.cases:
        expected = attempt(spec.right, case, as_float64)
        assert holds_numbers(expected), expected
        assert not np.isnan(expected).any()


@every_check
def test_the_solution_and_another_right_answer_pass(name):
    assert check(name, define(name, exercise(name).answer.source))
    assert check(name, answers(name, "OTHER"))


@every_check
def test_the_starter_fails_kindly(name):
    verdict = check(name, define(name, exercise(name).starter.source))
    assert not verdict
    if exercise(name).kind == "implement":
        assert verdict.message.startswith("Your turn")
    else:
        assert any(text.en in verdict.message for text in named(name))


@every_check
def test_each_named_mistake_is_rejected_by_name_in_both_languages(name):
    solution, met = exercise(name).answer.source, set()
    for old, new, words in answers(name, "WRONG"):
        assert old in solution
        wrong = define(name, solution.replace(old, new))
        english, chinese = check(name, wrong), check(name, wrong, "zh")
        assert not english
        (text,) = {text for text in named(name) if text.en in english.message}
        assert words in text.en
        assert text.zh in chinese.message
        met.add(text)
    assert met == set(named(name))
    assert len(met) >= 2


@every_check
def test_the_feedback_is_in_good_chinese_type(name):
    for text in named(name):
        assert len(HAN.findall(text.zh)) >= 6
        assert not HAN.search(text.en)
        assert not re.findall("[一-鿿][A-Za-z0-9,.;:?!]|[A-Za-z0-9][一-鿿]", text.zh)
