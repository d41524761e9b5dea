"""Cut the queries into groups, and find the keys that each group sees, all at once on the host."""

from typing import NamedTuple

import numpy as np


class Cut(NamedTuple):
    queries: slice
    runs: tuple[slice, ...]  # of keys: perhaps the sinks, then the rest; side by side, the columns
    edge: slice  # the columns that some of the queries do not see
    band: tuple[int, int] | None  # (a, b), if query i sees just the columns from a + i until b + i
    pattern: object  # equal for two cuts if their queries see the same columns of the edge

    @property
    def width(self) -> int:
        return sum(run.stop - run.start for run in self.runs)

    def within(self, start: int, stop: int) -> "Cut":
        """A cut of one run, less the keys outside `start:stop`."""
        ((run,), edge, band) = self.runs, self.edge, self.band
        start, stop = max(start, run.start), min(stop, run.stop)
        gone = start - run.start
        left = slice(max(edge.start - gone, 0), min(edge.stop - gone, stop - start))
        pattern = self.pattern, left.start + gone - edge.start, left.stop - left.start
        band = band and (band[0] - gone, band[1] - gone)
        return Cut(self.queries, (slice(start, stop),), left, band, pattern)


def cuts(bounds: np.ndarray, size: int) -> list[Cut]:
    """Groups of `size` queries, for the `bounds` of `Spans`."""
    queries = bounds.shape[2]
    firsts = np.arange(0, queries, size)
    members = np.minimum(firsts[:, None] + np.arange(size), queries - 1)  # (cuts, size)
    start, stop, sink_start, sink_stop = bounds[:, :, members].swapaxes(0, 1)  # (batch, cuts, size)

    def over_cut(reduce: np.ufunc, x: np.ndarray) -> np.ndarray:
        return reduce.reduce(x, axis=(0, 2), keepdims=True)

    has_sinks = sink_start < sink_stop
    low = over_cut(np.minimum, start)
    high = over_cut(np.maximum, np.maximum(stop, sink_stop * has_sinks))
    apart = has_sinks & (sink_start < low)  # sinks that need a run of their own
    sink_low = over_cut(np.minimum, np.where(apart, sink_start, low))
    sink_high = over_cut(np.maximum, np.where(apart, np.minimum(sink_stop, low), sink_low))

    def column(key: np.ndarray) -> np.ndarray:
        return _into(key, sink_low, sink_high) + _into(key, low, high)

    first, last, width = column(start), column(stop), column(high)
    hidden_left, hidden_right = over_cut(np.maximum, first), over_cut(np.minimum, last)
    edge_start = np.where(hidden_left > 0, 0, hidden_right)
    edge_stop = np.where(hidden_right < width, width, hidden_left)

    i = members - firsts[:, None]
    a, b = first[:1, :, -1:] - i[:, -1:], last[:1, :, :1]
    banded = (first == np.maximum(a + i, 0)) & (last == np.minimum(b + i, width)) & ~has_sinks
    seen = np.stack([first, last, column(sink_start), column(sink_stop), 0 * first + width])
    patterns = _into(seen, edge_start, edge_stop).transpose(2, 3, 0, 1)

    columns = (firsts, sink_low, sink_high, low, high, edge_start, edge_stop, a, b)
    rows = zip(*(x.ravel().tolist() for x in (*columns, banded.all((0, 2)))), patterns, strict=True)
    return [
        Cut(
            slice(query, min(query + size, queries)),
            tuple(slice(*run) for run in ((s0, s1), (k0, k1)) if run[0] < run[1]),
            slice(e0, e1),
            (a0, b0) if is_band else None,
            pattern[: queries - query].tobytes(),
        )
        for query, s0, s1, k0, k1, e0, e1, a0, b0, is_band, pattern in rows
    ]


def _into(x: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """How far `x` is into the run from `start` to `stop`."""
    return np.maximum(np.minimum(x, stop) - start, 0)


def typical_width(bounds: np.ndarray) -> float:
    """How many keys a query sees, on average."""
    return float((bounds[:, 1::2] - bounds[:, ::2]).sum(1).mean())
