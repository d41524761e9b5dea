"""The Sphinx glue that makes one bilingual, self-contained site out of chapters/."""

from typing import Any

from sphinx.application import Sphinx

from posenc_book import (
    api,
    execution,
    exercises,
    kit,
    languages,
    launch,
    maths,
    pictures,
    search,
    theme,
)


def setup(app: Sphinx) -> dict[str, Any]:
    for part in (languages, execution, exercises, theme, maths, pictures, search, launch, kit, api):
        part.setup(app)
    return {"parallel_read_safe": False, "parallel_write_safe": False}
