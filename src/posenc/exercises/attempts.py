"""Call an answer, whether it was written for torch or for NumPy, and read what it returns."""

import copy
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import torch
from torch import Tensor

from posenc.exercises.spec import Case

# What a call came to: an array of numbers, or else whatever it returned or raised.
Outcome = Any


def as_torch(tensor: Tensor) -> Tensor:
    return tensor


def as_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.numpy()


def as_float64(tensor: Tensor) -> Tensor:
    return tensor.double() if tensor.is_floating_point() else tensor


def attempt(answer: Callable[..., Any], case: Case, convert: Callable[[Tensor], Any]) -> Outcome:
    arguments = copy.deepcopy(case.arguments)  # an answer may write into them
    try:
        result = answer(*(convert(a) if isinstance(a, Tensor) else a for a in arguments))
    except (Exception, SystemExit) as error:  # an interrupt must get through, to end a loop
        return error
    try:
        array = np.asarray(_plain(result))
    except (ValueError, TypeError):  # rows of different lengths, or a sparse tensor
        return result
    return array if holds_numbers(array) else result


def _plain(value: Any) -> Any:
    if isinstance(value, Tensor):
        value = value.detach().cpu().resolve_conj()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if isinstance(value, Fraction):
        return float(value)
    return [_plain(item) for item in value] if isinstance(value, (list, tuple, range)) else value


def holds_numbers(outcome: Outcome) -> bool:
    return isinstance(outcome, np.ndarray) and outcome.dtype.kind in "biufc"


def close(outcome: np.ndarray, expected: np.ndarray, tolerance: float) -> np.ndarray:
    return np.isclose(outcome, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def agree(outcome: Outcome, expected: Outcome, tolerance: float) -> bool:
    if not (holds_numbers(outcome) and holds_numbers(expected)):
        return False
    return outcome.shape == expected.shape and bool(close(outcome, expected, tolerance).all())
