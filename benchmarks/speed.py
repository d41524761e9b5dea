"""Time the library beside its peers, measure its memory, and write benchmarks/results.md.

With some of the words memory, large, awkward, small and patched, redo only those sections.
"""

import datetime
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import hiding
import memory
import patched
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
    "patched": "Whole models under `hf.patch`",
}
RESULTS = Path(__file__).with_name("results.md")
PACKAGES = (
    "torch",
    "transformers",
    "x-transformers",
    "rotary-embedding-torch",
    "positional-encodings",
)


def lines(part: str) -> Iterator[str]:
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    yield f"{datetime.date.today()}; {hardware()}; Python {sys.version.split()[0]}; {versions}.\n"
    if part == "memory":
        yield memory.HEADER
        yield from memory.rows()
    elif part == "patched":
        yield from patched.lines()
    else:
        yield HEADER
        for module in (hiding, relative, rotation, tables):
            yield from getattr(module, part)()


def main(parts: list[str]) -> None:
    introduction, *found = RESULTS.read_text(encoding="utf-8").split("\n## ")
    sections = dict(section.split("\n\n", 1) for section in found)
    for part in parts:
        sections[TITLES[part]] = ""
        for line in lines(part):
            print(line, flush=True)
            sections[TITLES[part]] += line + "\n"
    titled = (f"\n## {title}\n\n{rows}" for title, rows in sections.items())
    RESULTS.write_text(introduction + "".join(titled), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:] or list(TITLES))
