"""Every family that `inspect` knows, as one list of reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from posenc.hf.inspection import Report, families, layout, words
from posenc.hf.inspection.sentences import Writer, describe


@dataclass(frozen=True, repr=False)
class Atlas:
    """The reports, by ``model_type``. In a notebook, a list in which each entry unfolds."""

    reports: dict[str, Report]

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {brief(report)}" for name, report in self.reports.items())

    def _repr_html_(self) -> str:
        entries = (
            f"<details><summary><b>{escape(name)}</b> <span>{escape(brief(report))}</span>"
            f"</summary>{layout.html(describe(report, report.language)[1:])}</details>"
            for name, report in self.reports.items()
        )
        return f'<div class="posenc-atlas">{"".join(entries)}</div>'


def atlas(language: str = "en") -> Atlas:
    """Report on each family from its defaults in transformers, which no checkpoint need share."""
    return Atlas({str(report.model_type): report for report in families(language)})


def brief(report: Report) -> str:
    return " · ".join(dict.fromkeys(_phrases(report, Writer(report.language))))


def _phrases(report: Report, writer: Writer) -> Iterator[str]:
    """The main part's schemes and length, and then the schemes of any others."""
    main = report.main
    for part in (main, *(part for part in report.parts if part is not main)):
        for scheme in part.schemes:
            if scheme.settings.get("attention", True) or len(part.schemes) == 1:
                kind = scheme.kind if scheme.settings.get("attention", True) else "no attention"
                name = writer.say(kind, among=words.KINDS)
                tower = (
                    writer.say(part.name, among=words.PARTS)
                    if part.name in words.PARTS
                    else part.name
                )
                yield name if part is main else writer.say("because", tower, name)
            if part is main and scheme.kind == "rotary":
                known = (key for key in ("base", "layout") if key in scheme.settings)
                yield from filter(None, (writer.setting(key, scheme) for key in known))
        if part is main and main.trained_length:
            yield writer.length(main.trained_length, main, "trained_length")
