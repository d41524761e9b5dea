"""KaTeX, run while building, so that a page needs no script and no other host for its formulas."""

from collections.abc import Callable
from functools import cache

import quickjs

from posenc_course.book import EXT

FOLDER = EXT / "static" / "katex"


@cache
def _renderer() -> Callable[[str, bool], str]:
    engine = quickjs.Context()
    engine.set_max_stack_size(2**22)
    engine.eval((FOLDER / "katex.min.js").read_text(encoding="utf-8"))
    return engine.eval(
        "(tex, displayMode) => katex.renderToString(tex, {displayMode, strict: 'error'})"
    )


def typeset(tex: str, block: bool = False) -> str:
    return _renderer()(tex, block)
