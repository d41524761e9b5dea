"""Try a student's function against an exercise, and name the mistake if it is a known one."""

import difflib
import math
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Any

from posenc import validate
from posenc.exercises import wording
from posenc.exercises.attempts import (
    Outcome,
    agree,
    as_float64,
    as_numpy,
    as_torch,
    attempt,
    holds_numbers,
)
from posenc.exercises.chapters import specs
from posenc.exercises.spec import Spec, Text
from posenc.exercises.wording import say
from posenc.progress import building_site


@dataclass(frozen=True)
class Verdict:
    """True if the answer is right. ``message`` is what the check printed."""

    right: bool
    message: str

    def __bool__(self) -> bool:
        return self.right

    def _ipython_display_(self) -> None:
        """A notebook has shown the message already."""


def check(exercise: str, answer: Callable[..., Any], language: str = "en") -> Verdict:
    """Try the function ``answer`` on an exercise such as ``"sinusoidal/codes"``; print feedback.

    The answer may be written for torch or for NumPy. ``language`` is ``"en"`` or ``"zh"``. A wrong
    answer raises ``AssertionError`` only while nbgrader marks the notebook or the site is built.
    """
    validate.one_of("language", language, ("en", "zh"))
    if exercise not in specs():
        (nearest,) = difflib.get_close_matches(str(exercise), specs(), n=1, cutoff=0)
        raise ValueError(f"there is no check called {exercise!r}; did you mean {nearest!r}?")
    # nbgrader gives no marks to a cell that writes to stderr, even if it is only a warning.
    with warnings.catch_warnings(action="ignore"), redirect_stderr(sys.stdout):
        verdict = diagnose(specs()[exercise], answer, language)
    if not verdict and (building_site() or "NBGRADER_EXECUTION" in os.environ):
        raise AssertionError(verdict.message)
    print(verdict.message)
    return verdict


def diagnose(spec: Spec, answer: Callable[..., Any], language: str) -> Verdict:
    if not callable(answer):
        return Verdict(False, say(wording.NOT_A_FUNCTION, language))
    expected = [attempt(spec.right, case, as_float64) for case in spec.cases]

    # Judge the answer with the kind of array that it copes with best.
    tries = []
    for convert in (as_torch, as_numpy):
        outcomes = [attempt(answer, case, convert) for case in spec.cases]
        passed = [agree(*pair, spec.tolerance) for pair in zip(outcomes, expected, strict=True)]
        if all(passed):
            return Verdict(True, say(wording.RIGHT, language, count=len(passed)))
        first = passed.index(False)
        cause = find_cause(spec, outcomes, first)
        tries.append(((first, _progress(outcomes[first]), bool(cause)), outcomes[first], cause))
    (first, *_), outcome, cause = max(tries, key=lambda one: one[0])

    if isinstance(outcome, NotImplementedError) and not outcome.args:
        return Verdict(False, say(wording.NOT_STARTED, language))
    if first == 0 and (outcome is None or outcome is ...):
        return Verdict(False, say(wording.NOTHING, language))
    right = expected[first]
    headline = say(cause, language) if cause else wording.describe(outcome, right, language)
    lines = [say(wording.NOT_YET, language) + headline]
    if isinstance(outcome, BaseException):
        lines += wording.error_lines(outcome, answer, language)
    lines += wording.input_lines(spec, spec.cases[first], language)
    if holds_numbers(outcome) and outcome.shape == right.shape:
        lines += wording.value_lines(outcome, right, spec, language)
    return Verdict(False, "\n".join(lines))


def find_cause(spec: Spec, outcomes: list[Outcome], first: int) -> Text | None:
    """The mistake that gives these outcomes, or else the symptom of the first failing case."""
    telling = [i for i, case in enumerate(spec.cases) if case.symptom is None or i == first]
    for mistake in spec.mistakes:
        if all(
            agree(outcomes[i], attempt(mistake.answer, spec.cases[i], as_float64), spec.tolerance)
            for i in telling
        ):
            return mistake.text
    return spec.cases[first].symptom if holds_numbers(outcomes[first]) else None


def _progress(outcome: Outcome) -> tuple[float, bool]:
    """How far a call got. The wrong kind of array fails early, with a TypeError or the like."""
    if not isinstance(outcome, BaseException):
        return math.inf, True
    lines = [line for _, line in traceback.walk_tb(outcome.__traceback__)]
    in_answer = lines[1] if len(lines) > 1 else 0  # the first is in `attempt`
    return in_answer, not isinstance(outcome, (TypeError, AttributeError))
