"""The checked exercises: one module for each chapter, holding a dict called SPECS."""

import importlib
import pkgutil
from functools import cache

from posenc.exercises.spec import Spec


@cache
def specs() -> dict[str, Spec]:
    """Every check, by a name such as "sinusoidal/codes"."""
    return {
        f"{module.name.replace('_', '-')}/{name}": spec
        for module in pkgutil.iter_modules(__path__)
        for name, spec in importlib.import_module(f"{__name__}.{module.name}").SPECS.items()
    }
