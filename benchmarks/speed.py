"""Time the library beside its peers, measure its memory, and write benchmarks/results.md.

With some of the words large, awkward, small and memory, only print those tables.
"""

import datetime
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import hiding
import memory
import relative
import rotation
import tables
from timing import HEADER

from posenc.experiments.records import hardware

TITLES = {
    "memory": "Memory",
    "large": "Large inputs",
    "awkward": "Padding, caches, grouped queries, batches and odd lengths",
    "small": "Small inputs and decoding",
}
PACKAGES = (
    "torch",
    "transformers",
    "x-transformers",
    "rotary-embedding-torch",
    "positional-encodings",
)


def lines(parts: list[str]) -> Iterator[str]:
    yield "# Benchmark results\n"
    yield "Written by `make bench`; [docs/performance.md](../docs/performance.md) has the method.\n"
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    yield f"{datetime.date.today()}; {hardware()}; Python {sys.version.split()[0]}; {versions}."
    for part in parts:
        yield f"\n## {TITLES[part]}\n\n{memory.HEADER if part == 'memory' else HEADER}"
        if part == "memory":
            yield from memory.rows()
        else:
            for module in (hiding, relative, rotation, tables):
                yield from getattr(module, part)()


if __name__ == "__main__":
    written = []
    for line in lines(sys.argv[1:] or list(TITLES)):
        print(line, flush=True)
        written.append(line + "\n")
    if not sys.argv[1:]:
        Path(__file__).with_name("results.md").write_text("".join(written), encoding="utf-8")
