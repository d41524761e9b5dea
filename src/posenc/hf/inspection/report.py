"""What `inspect` returns."""

from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Any

from torch import Tensor

from posenc import validate
from posenc.hf.inspection import layout
from posenc.hf.inspection.sentences import describe, link
from posenc.hf.inspection.words import LANGUAGES, REASONS, SCALINGS
from posenc.hf.parts import Part, Scheme

MAIN = ("text", "encoder", "decoder")


@dataclass(frozen=True, repr=False)
class Report:
    """How a model treats position. Print it, or show it in a notebook for a figure too.

    Attributes:
        model_type: The family that the config names.
        parts: A ``Part`` for each stack of layers, each with its ``Scheme``\\ s and lengths.
        language: That of ``str(report)`` and of the notebook's display.
        source: The path or name that was inspected, if it was one.
        table: A live model's table of positions, if it has one.
    """

    model_type: str | None
    parts: tuple[Part, ...]
    language: str = "en"
    source: str | None = None
    table: Tensor | None = field(default=None, compare=False)

    @property
    def main(self) -> Part:
        """The part that reads the user's text, or else the one that writes it, or the first."""
        texts = [part for part in self.parts if part.unit == "tokens" and part.name in MAIN]
        return min(texts, key=lambda part: MAIN.index(part.name), default=self.parts[0])

    @property
    def kinds(self) -> set[str]:
        """The kinds of scheme in all parts, such as ``{"learned", "t5"}``."""
        return {scheme.kind for part in self.parts for scheme in part.schemes}

    @property
    def unit(self) -> str:
        """What ``trained_length`` and ``max_length`` count."""
        return self.main.unit

    @property
    def trained_length(self) -> int | None:
        """What the main part's files say that it was trained on, before any scaling; or None."""
        return self.main.trained_length

    @property
    def max_length(self) -> int | None:
        """The most that runs without an error. None if there is no limit, or it is unknown."""
        return self.main.max_length

    @property
    def limit(self) -> str:
        """``"hard"``, ``"none"`` or ``"unknown"``: which of the two a None above means."""
        return _limit(self.main)

    def to_dict(self) -> dict[str, Any]:
        """Everything in the report, as plain values that ``json.dumps`` takes."""
        names = ("source", "model_type", "unit", "trained_length", "max_length", "limit")
        summary = {name: getattr(self, name) for name in names}
        return {**summary, "kinds": sorted(self.kinds), "parts": [*map(self._part, self.parts)]}

    def text(self, language: str | None = None) -> str:
        """The report in ``"en"`` or ``"zh"``, at most 80 columns wide but for long links."""
        language = validate.one_of("language", language or self.language, LANGUAGES)
        return layout.plain(describe(self, language))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from posenc.hf.inspection.figures import figure  # matplotlib is slow to import

        return layout.html(describe(self, self.language)) + figure(self)

    def _part(self, part: Part) -> dict[str, Any]:
        fields = {name: _plain(value) for name, value in vars(part).items() if name != "schemes"}
        del fields["limit_known"]
        return {**fields, "limit": _limit(part), "schemes": [*map(self._scheme, part.schemes)]}

    def _scheme(self, scheme: Scheme) -> dict[str, Any]:
        fields = {name: _plain(value) for name, value in vars(scheme).items()}
        if scheme.kind == "unknown":
            reason = REASONS[scheme.settings["reason"]][0].format(scheme.settings["detail"])
            fields["settings"] = {"reason": reason}
        return {**fields, "link": link(scheme.kind, self.language)}


def _limit(part: Part) -> str:
    return "hard" if part.max_length else "none" if part.limit_known else "unknown"


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):  # a Scaling
        value = {"type": SCALINGS[type(value).__name__], **asdict(value)}
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return list(value) if isinstance(value, tuple) else value
