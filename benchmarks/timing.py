"""Time several ways of doing one job side by side, and print the ratios."""

import statistics
import time
from collections.abc import Callable, Mapping

Job = Callable[[], object]


def race(jobs: Mapping[str, Job], rounds: int) -> dict[str, list[float]]:
    """Seconds per call in each round. The jobs take turns, so that noise falls on all alike."""
    calls = {}
    for name, job in jobs.items():
        job()
        calls[name] = max(1, round(0.03 / _seconds(job, 1)))
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name].append(_seconds(job, calls[name]))
    return times


def _seconds(job: Job, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        job()
    return (time.perf_counter() - start) / calls


def _ratio(above: list[float], below: list[float]) -> str:
    ratios = [a / b for a, b in zip(above, below, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"


HEADER = (
    "| Job | Ours, ms | Fastest peer | Peer ÷ ours | Yardstick | Ours ÷ yardstick |\n"
    "|---|--:|---|--:|---|--:|"
)


def row(
    title: str,
    ours: Job,
    peers: Mapping[str, Job],
    limit: Mapping[str, Job] | None = None,
    rounds: int = 5,
) -> str:
    """One line of the table: medians over the rounds, with the range of each ratio."""
    limit = limit or {}
    times = race({"ours": ours, **peers, **limit}, rounds)
    cells = [title, f"{float(format(1000 * statistics.median(times['ours']), '.3g')):,g}"]
    peer = min(peers, key=lambda name: statistics.median(times[name]), default=None)
    cells += [peer, _ratio(times[peer], times["ours"])] if peer else ["", ""]
    floor = next(iter(limit), None)
    cells += [floor, _ratio(times["ours"], times[floor])] if floor else ["", ""]
    return f"| {' | '.join(cells)} |"
