"""What a student is told, whatever they hand to the check."""

import sys
import warnings
from fractions import Fraction

import numpy as np
import pytest
import torch

import posenc
from posenc.exercises import check

NAME = "sinusoidal/codes"


def right(positions, dim):
    return posenc.sinusoidal(positions, dim)


def empty(positions, dim):
    pass


def misspelt(positions, dim):
    return positions.sinn()


def misspelt_in_numpy(positions, dim):
    positions = positions.astype(float)
    return np.sinn(positions)


def scribbles(positions, dim):
    table = right(positions, dim)
    positions += 1
    return table


def grumbles(positions, dim):
    warnings.warn("deprecated", stacklevel=1)
    print("debugging", file=sys.stderr)
    return right(positions, dim)


@pytest.mark.parametrize(
    "answer",
    [
        lambda p, d: right(p, d).tolist(),
        lambda p, d: list(right(p, d)),
        lambda p, d: [[Fraction(x) for x in row] for row in right(p, d).tolist()],
        lambda p, d: right(p, d).double().requires_grad_(),
        lambda p, d: right(p.astype(float), d).numpy(),
        scribbles,
        grumbles,
    ],
)
def test_any_right_answer_passes_and_leaves_stderr_empty(answer, capsys):
    assert check(NAME, answer)
    assert check(NAME, right)
    output = capsys.readouterr()
    assert "✓ Right" in output.out
    assert output.err == ""


@pytest.mark.parametrize(
    ("answer", "english", "chinese"),
    [
        (empty, "returned nothing", "没有返回"),
        (lambda p, d: ..., "returned nothing", "没有返回"),
        (right([1], 2), "the function itself", "函数本身"),
        (lambda p: p, "takes 1 positional argument", "运行时出错"),
        (misspelt, "return positions.sinn()", "运行时出错"),
        (misspelt_in_numpy, "return np.sinn(positions)", "运行时出错"),
        (lambda p, d: sys.exit(), "SystemExit", "运行时出错"),
        (lambda p, d: right(p, d)[None], "shape (1, 2, 2), and should have shape (2, 2)", "形状"),
        (lambda p, d: "a table", "returned 'a table'", "请返回数值"),
        (lambda p, d: [[0], [1, 2]], "Return numbers", "请返回数值"),
        (lambda p, d: right(p, d).to_sparse(), "Return numbers", "请返回数值"),
        (lambda p, d: right(p, d) / 0, "NaN or infinity", "无穷大"),
        (lambda p, d: right(p, d).bfloat16(), "some values are not", "有些数值不对"),
        (lambda p, d: right(p, d) + 1j, "some values are not", "有些数值不对"),
    ],
)
def test_a_stumble_gets_a_message_and_no_traceback(answer, english, chinese, capsys):
    assert not check(NAME, answer)
    assert english in capsys.readouterr().out
    assert chinese in check(NAME, answer, "zh").message


def test_an_unknown_mistake_gets_the_smallest_failing_input_and_both_values():
    verdict = check(NAME, lambda p, d: right(p, d).clamp(min=0.02 if d > 2 else -1))
    assert verdict.message.splitlines()[1:] == [
        "Smallest input that fails:",
        "  positions = [1]",
        "  dim = 4",
        "The first wrong entry is at [0, 2].",
        "Yours:",
        "  [[0.84147, 0.5403 , 0.02   , 0.99995]]",
        "Expected:",
        "  [[0.84147, 0.5403 , 0.01   , 0.99995]]",
    ]


def test_of_a_large_result_only_the_first_wrong_entry_is_shown():
    verdict = check(NAME, lambda p, d: right(p.clip(max=95), d))
    assert verdict.message.endswith("[10, 0].\nYours:\n  0.68326\nExpected:\n  -0.50637")


def test_a_mistake_is_not_named_for_a_passing_resemblance():
    def halves_when_small(positions, dim):
        return posenc.sinusoidal(positions, dim, layout="halves") * (1 if dim < 6 else 2)

    assert "two halves" not in check(NAME, halves_when_small).message


def test_an_interrupt_gets_through():
    def interrupted(positions, dim):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check(NAME, interrupted)


@pytest.mark.parametrize(
    ("name", "value"), [("NBGRADER_EXECUTION", "autograde"), ("POSENC_STATIC", "1")]
)
def test_a_wrong_answer_raises_where_nobody_is_reading(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert check(NAME, right)
    with pytest.raises(AssertionError, match="returned nothing"):
        check(NAME, empty)


def test_a_mistyped_call_names_its_cause():
    with pytest.raises(ValueError, match="did you mean 'sinusoidal/codes'"):
        check("sinusoidal/code", right)
    with pytest.raises(ValueError, match="language must be one of"):
        check(NAME, right, "cn")


def test_checking_leaves_the_students_random_numbers_alone():
    before = torch.get_rng_state()
    check(NAME, empty)
    assert torch.equal(torch.get_rng_state(), before)
