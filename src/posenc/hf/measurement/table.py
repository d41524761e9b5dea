"""A measurement as plain text."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from posenc.hf.inspection.layout import COLUMNS, Line, plain, width
from posenc.hf.measurement.loss import MARGIN, Loss
from posenc.hf.measurement.passkey import ENOUGH, Passkey
from posenc.hf.measurement.wording import words_in

if TYPE_CHECKING:
    from posenc.hf.measurement.result import Measurement

Words = dict[str, str]


def text(found: "Measurement", language: str) -> str:
    say, trained, limit = words_in(language), found.trained_length, found.max_length
    lines = [
        found.model,
        say["trained"].format(
            f"{trained:,}" if trained else say["unknown"],
            f"{limit:,}" if limit else say["no limit"],
        ),
        say["text"].format(found.source or say["own text"]),
    ]
    if trained and max(found.lengths) < trained:
        lines.append(say["untested"])
    if found.loss:
        lines += ["", say[found.kind], *_loss(found.loss, say)]
    if found.passkey:
        lines += ["", say["passkey"], *_passkey(found.passkey, found.lengths, say)]
    return plain([Line(0, line) for line in lines])


def _loss(loss: Loss, say: Words) -> Iterator[str]:
    columns = [[say["position"], *(f"{a:,}-{b - 1:,}" for a, b in pairwise(loss.edges))]]
    for length, bits in loss.bits.items():
        columns.append([say["of length"].format(length), *map(_number, bits)])
    if loss.control:
        gaps = (a - b for a, b in zip(loss.bits[max(loss.bits)], loss.control, strict=True))
        columns.append([say["control"], *map(_number, loss.control)])
        columns.append([say["gap"], *(_number(gap, "+.2f") for gap in gaps)])
    yield from _table(columns)
    if loss.control:
        yield say["about control"].format(loss.window)
    if not loss.valid:
        yield say["guesses"].format(loss.chance)
    elif loss.breaks_at is not None:
        yield say["breaks"].format(loss.breaks_at, MARGIN)
    elif loss.control:
        yield say["holds"].format(loss.edges[-1], MARGIN)


def _passkey(keys: Passkey, lengths: list[int], say: Words) -> Iterator[str]:
    if left_out := [str(length) for length in lengths if length not in keys.lengths]:
        yield say["no room"].format(", ".join(left_out))
    if not keys.lengths:
        return
    columns = [[say["length"], *(f"{length:,}" for length in keys.lengths)]]
    for depth, counts in zip(keys.depths, zip(*keys.recalled, strict=True), strict=True):
        columns.append([f"{100 * depth:g}%", *(f"{count}/{keys.trials}" for count in counts)])
    yield from _table(columns)
    yield say["controls"].format(
        length=keys.short_length, short=keys.short, absent=keys.absent, of=keys.controls
    )
    if keys.short < ENOUGH:
        yield say["too hard"]
    if keys.absent:
        yield say["leaks"]


def _number(value: float, form: str = ".2f") -> str:
    return "-" if math.isnan(value) else format(value, form)


def _table(columns: Sequence[Sequence[str]]) -> Iterator[str]:
    """Columns that do not fit go in a further table, which repeats the first."""
    first, *rest = (
        [" " * (2 + max(map(width, column)) - width(cell)) + cell for cell in column]
        for column in ([*column, *[""] * (len(columns[0]) - len(column))] for column in columns)
    )
    rows = first
    for column in rest:
        if width(rows[0] + column[0]) > COLUMNS:
            yield from (*map(str.rstrip, rows), "")
            rows = first
        rows = [row + cell for row, cell in zip(rows, column, strict=True)]
    yield from map(str.rstrip, rows)
