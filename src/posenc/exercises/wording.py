"""What the tutor says about a call that went wrong, when no known mistake explains it."""

import inspect
import reprlib
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from posenc.exercises.attempts import Outcome, close, holds_numbers
from posenc.exercises.spec import Case, Spec, Text

SHOWN_WHOLE = 32  # values; of a larger result, only the first wrong entry is shown

RIGHT = Text("✓ Right, on all {count} inputs.", "✓ 正确，{count} 组输入全部通过。")
NOT_YET = Text("✗ Not yet. ", "✗ 还不对。")
NOT_A_FUNCTION = Text(
    "Pass the function itself, with no brackets after its name. The check calls it for you.",
    "请传入函数本身，函数名后面不要加括号，检查时会自动调用它。",
)
NOT_STARTED = Text(
    "Your turn: replace `raise NotImplementedError` with your code, run that cell, then this one.",
    "轮到你了：把 `raise NotImplementedError` 换成你的代码，先运行函数所在的单元格，再运行检查。",
)
NOTHING = Text(
    "Your function returned nothing. Is it still empty, or is a `return` missing?",
    "函数没有返回结果。是还没写完，还是漏了 `return`？",
)
RAISED = Text("Your function stopped with an error:", "函数运行时出错了：")
NOT_NUMBERS = Text(
    "Your function returned {value}. Return numbers: one, or a tensor, array or list of them.",
    "函数返回的是 {value}。请返回数值：单个数，或者数值型的张量、数组、列表。",
)
SHAPE = Text(
    "Your result has shape {yours}, and should have shape {expected}.",
    "结果的形状是 {yours}，应当是 {expected}。",
)
NOT_FINITE = Text(
    "Your result holds NaN or infinity. Look for 0 / 0, inf - inf or an overflow.",
    "结果里出现了 NaN 或无穷大。找一找有没有 0 / 0、inf - inf 或者溢出。",
)
VALUES = Text("The shape is right, but some values are not.", "形状对了，但有些数值不对。")
INPUT = Text("Smallest input that fails:", "出错的输入中最简单的一组：")
LINE = Text("line {line}", "第 {line} 行")
YOURS = Text("Yours:", "你的结果：")
EXPECTED = Text("Expected:", "正确结果：")
ENTRY = Text("The first wrong entry is at {index}.", "第一处错误的下标是 {index}。")


def say(text: Text, language: str, **values: Any) -> str:
    return getattr(text, language).format(**values) if values else getattr(text, language)


def describe(outcome: Outcome, expected: np.ndarray, language: str) -> str:
    """The kind of failure."""
    if isinstance(outcome, BaseException):
        return say(RAISED, language)
    if not holds_numbers(outcome):
        return say(NOT_NUMBERS, language, value=reprlib.repr(outcome))
    if outcome.shape != expected.shape:
        return say(SHAPE, language, yours=outcome.shape, expected=expected.shape)
    # Where the answer holds a mask, a stray infinity is only a misplaced one.
    overflowed = np.isnan(outcome).any() or (
        np.isinf(outcome).any() and np.isfinite(expected).all()
    )
    return say(NOT_FINITE if overflowed else VALUES, language)


def error_lines(error: BaseException, answer: Callable[..., Any], language: str) -> list[str]:
    """The error, and the last line of the student's own cell that led to it."""
    cell = getattr(getattr(answer, "__code__", None), "co_filename", None)
    theirs = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == cell]
    place = [f"  {say(LINE, language, line=f.lineno)}: {f.line}" for f in theirs[-1:]]
    return [*place, f"  {type(error).__name__}: {error}"]


def input_lines(spec: Spec, case: Case, language: str) -> list[str]:
    names = inspect.signature(spec.right).parameters
    pairs = zip(names, case.arguments, strict=False)
    return [say(INPUT, language), *(_show(value, f"  {name} = ") for name, value in pairs)]


def value_lines(outcome: np.ndarray, expected: np.ndarray, spec: Spec, language: str) -> list[str]:
    lines = []
    if expected.size > 1:
        index = np.argwhere(~close(outcome, expected, spec.tolerance))[0].tolist()
        lines.append(say(ENTRY, language, index=index))
        if expected.size > SHOWN_WHOLE:
            outcome, expected = outcome[tuple(index)], expected[tuple(index)]
    for name, value in ((YOURS, outcome), (EXPECTED, expected)):
        lines += [say(name, language), _show(value, "  ")]
    return lines


def _show(value: Any, prefix: str) -> str:
    if not isinstance(value, (Tensor, np.ndarray, np.generic)):
        return f"{prefix}{value!r}"
    array = np.asarray(value)
    style: dict[str, Any] = {"precision": 5, "suppress_small": True, "threshold": 64}
    return prefix + np.array2string(array, separator=", ", prefix=prefix, **style)
