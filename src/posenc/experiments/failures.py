"""When one of many schemes raises an error, say which, and where."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NOTE = "while running the scheme"
# Code that a scheme calls: this package, Python's own modules, and all that is installed.
LIBRARIES = [str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib"))]


@contextmanager
def naming(scheme: str) -> Iterator[None]:
    """Note on any error the scheme's name, and the last line of its author's that ran."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = ([frame for frame in frames if not _in_a_library(frame.filename)] or frames)[-1]
        at = error if isinstance(error, SyntaxError) else last  # a file that never ran has no frame
        error.add_note(f"{NOTE} {scheme}, at {at.filename}, line {at.lineno}")
        raise


def is_named(error: Exception) -> bool:
    return any(note.startswith(NOTE) for note in getattr(error, "__notes__", ()))


def _in_a_library(file: str) -> bool:
    return file.startswith("<frozen") or any(map(Path(file).is_relative_to, LIBRARIES))
