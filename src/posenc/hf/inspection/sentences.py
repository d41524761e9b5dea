"""Put a report into words, line by line."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from posenc.hf.inspection import words
from posenc.hf.inspection.layout import Line
from posenc.hf.parts import Part, Scheme

if TYPE_CHECKING:
    from posenc.hf.inspection.report import Report

TWO_WORD_PAGES = ("why-position", "long-context")
LONGEST_QUOTE = 300  # of text that comes from a config


def link(topic: str, language: str = "en") -> str | None:
    """The book's section on a topic, under the address in POSENC_SITE if that is set."""
    if (label := words.SECTIONS.get(topic)) is None:
        return None
    page = next((page for page in TWO_WORD_PAGES if label.startswith(page)), label.split("-")[0])
    site = os.environ.get("POSENC_SITE", "").replace("{language}", language)
    return f"{site.rstrip('/')}{'/' if site else ''}{page}.html#{label}"


def describe(report: "Report", language: str) -> list[Line]:
    writer = Writer(language)
    lines = [Line(0, report.source)] if report.source else []
    for part in report.parts:
        lines += writer.part(part)
    if any(writer.marked):
        lines.append(Line(0, writer.say("defaults"), bold=False))
    return lines


@dataclass
class Writer:
    language: str

    def __post_init__(self) -> None:
        self.marked: list[bool] = []

    def say(self, key: str, *values: Any, among: Mapping[str, Any] = words.PHRASES) -> str:
        return among[key][words.LANGUAGES.index(self.language)].format(*values)

    def mark(self, text: str, assumed: bool) -> str:
        self.marked.append(assumed)
        return f"{text}*" if assumed else text

    def part(self, part: Part) -> Iterator[Line]:
        name = self.say(part.name, among=words.PARTS) if part.name in words.PARTS else part.name
        yield Line(0, self.say("tower", name, part.family[:LONGEST_QUOTE]) if part.family else name)
        for scheme in part.schemes:
            yield from self.scheme(scheme, part)
        for size, layers in part.windows.items():
            name = self.say("window", self.mark(f"{size:,}", "windows" in part.defaults))
            yield Line(1, self.placed(name, layers, part))
        yield from self.lengths(part)

    def scheme(self, scheme: Scheme, part: Part) -> Iterator[Line]:
        kind = scheme.kind if scheme.settings.get("attention", True) else "no attention"
        name = self.say(kind, among=words.KINDS)
        if kind == "unknown":
            reason, detail = scheme.settings["reason"], scheme.settings["detail"][:LONGEST_QUOTE]
            yield Line(1, self.say("because", name, self.say(reason, detail, among=words.REASONS)))
            return
        name = self.mark(name, "schemes" in part.defaults)
        nowhere = scheme.kind == "none" and not scheme.layers
        yield Line(1, name if nowhere else self.placed(name, scheme.layers, part))
        if settings := [*filter(None, (self.setting(key, scheme) for key in scheme.settings))]:
            yield Line(2, self.say("comma").join(settings))
        grid = f"{kind} grid" if part.unit == "pixels" else kind
        scaling = words.SCALINGS.get(type(scheme.settings.get("scaling")).__name__, "")
        for topic in (grid if grid in words.SECTIONS else kind, scaling):
            if address := link(topic, self.language):
                yield Line(2, self.say("see"), link=address)

    def placed(self, name: str, layers: tuple[int, ...] | None, part: Part) -> str:
        if not layers:
            return self.say("at input", name)
        assumed = "layers" in part.defaults
        if layers == tuple(range(part.depth or 0)) and len(layers) > 1:
            return self.say("in all", name, self.mark(str(part.depth), assumed))
        listed = self.mark(self.say("list comma").join(_runs(layers)), assumed)
        return self.say("in one" if len(layers) == 1 else "in some", name, listed)

    def setting(self, key: str, scheme: Scheme) -> str | None:
        value = scheme.settings[key]
        if key == "scaling" and value is None:
            return self.say("no scaling")
        if value is None or key not in words.SETTINGS:
            return None
        if value == "unknown":
            return self.say("unknown window")
        if key == "scaling":
            value = f"{words.SCALINGS[type(value).__name__]} ×{value.factor:g}".removesuffix(" ×1")
        elif key == "share":
            value = f"{value:.0%}"
        elif isinstance(value, tuple):
            value = "/".join(map(str, value))
        elif not isinstance(value, str):
            value = f"{value:,}".removesuffix(".0")
        return self.say(key, self.mark(value, key in scheme.defaults), among=words.SETTINGS)

    def lengths(self, part: Part) -> Iterator[Line]:
        trained = self.say("not stated")
        if part.trained_length:
            trained = self.length(part.trained_length, part, "trained_length")
            if "trained_length" not in part.defaults:
                trained = self.say(part.trained_from or "config", trained, among=words.SOURCES)
        yield Line(1, self.say("original" if part.scaled_length else "trained", trained))
        if part.scaled_length:
            yield Line(
                1, self.say("scaled", self.length(part.scaled_length, part, "scaled_length"))
            )
        reach = part.scaled_length or part.trained_length
        if reach and part.limit_known and not part.exact and reach < (part.max_length or reach + 1):
            yield Line(2, self.say("past", self.say(_fate(part), among=words.PAST_TRAINING)))

        if part.max_length is None:
            yield Line(1, self.say("limit", self.say("none" if part.limit_known else "unknown")))
            return
        yield Line(1, self.say("limit", self.length(part.max_length, part, "max_length")))
        cropped = part.exact and part.trained_from == "config" and reach != part.max_length
        remarks = {"cropped": cropped, "exact": part.exact, "interpolates": part.interpolates}
        said = [self.say(remark) for remark, applies in remarks.items() if applies]
        yield Line(2, self.say("past", "".join([self.say("error"), *said])))

    def length(self, length: int, part: Part, name: str) -> str:
        return self.say(
            part.unit, self.mark(f"{length:,}", name in part.defaults), among=words.UNITS
        )


def _fate(part: Part) -> str:
    """Which of `words.PAST_TRAINING` applies."""
    # A layer that sees only a short window meets no new distance, however long the text.
    kinds = {
        s.kind for s in part.schemes if not (s.settings.get("window") or s.settings.get("chunk"))
    }
    factors = {getattr(s.settings.get("scaling"), "factor", 1) for s in part.schemes}
    if part.scaled_length or factors != {1}:
        return "scaled"
    if part.unit == "pixels" and not part.max_length:
        return "resized" if "learned" in kinds else "other"
    if not part.max_length:
        kinds -= {"learned"}  # TAPAS and ProphetNet use their last row again
    return next((kind for kind in words.PAST_TRAINING if kind in kinds), "other")


def _runs(layers: tuple[int, ...]) -> list[str]:
    """Such as ["0-2", "4"], or ["0-2", "4-6", "...", "44-46"] for many in a pattern."""
    held = set(layers)
    starts = [layer for layer in layers if layer - 1 not in held]
    ends = [layer for layer in layers if layer + 1 not in held]
    runs = [str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    steps = {b - a for edges in (starts, ends[:-1]) for a, b in pairwise(edges)}
    return [*runs[:2], "...", runs[-1]] if len(runs) > 4 and len(steps) == 1 else runs
