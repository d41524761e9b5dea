"""What `measure` found, as a table, a figure and JSON."""

import json
import math
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal

from posenc.experiments import records
from posenc.hf.measurement import table
from posenc.hf.measurement.loss import Loss
from posenc.hf.measurement.passkey import Passkey
from posenc.hf.sources import Source


@dataclass(frozen=True, repr=False)
class Measurement:
    """The result of ``measure``. Printed, it is a table; in a notebook, also a figure.

    Attributes:
        model: The model's name.
        kind: ``"causal"`` or ``"masked"``.
        trained_length: As ``inspect`` gives it.
        max_length: As ``inspect`` gives it.
        source: The text's file or first words, or None for the library's own text.
        lengths: The lengths that were tried.
        seed: What chose the keys.
        loss: The loss by position, or None if it was left out.
        passkey: The recall by length and depth, or None if it was left out.
        run: The date, versions, hardware, device and dtype.
    """

    model: str
    kind: Literal["causal", "masked"]
    trained_length: int | None
    max_length: int | None
    source: str | None
    lengths: list[int]
    seed: int
    loss: Loss | None
    passkey: Passkey | None
    run: dict[str, Any]

    def text(self, language: str = "en") -> str:
        """Return the tables and what they show, in ``"en"`` or ``"zh"``, within 80 columns."""
        return table.text(self, language)

    def plot(self, language: str = "en") -> Any:
        """Draw a panel for each test, and return the matplotlib figure."""
        from posenc.hf.measurement import figure  # here, since it imports matplotlib

        return figure.draw(self, language)

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON, in which a loss that is not finite is None."""
        found = asdict(self)
        if self.loss:
            found["loss"] |= {"breaks_at": self.loss.breaks_at, "valid": self.loss.valid}
        if self.passkey:
            found["passkey"] |= {"valid": self.passkey.valid}
        return json.loads(records.as_json(found))

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Measurement":
        """Return the measurement that ``to_dict`` described."""
        loss, passkey = saved["loss"], saved["passkey"]
        if loss:

            def floats(bins: list[float | None]) -> list[float]:
                empty = (math.inf if count else math.nan for count in saved["loss"]["tokens"])
                return [other if x is None else x for x, other in zip(bins, empty, strict=False)]

            bits = {int(length): floats(bins) for length, bins in loss["bits"].items()}
            loss = _filled(Loss, loss | {"bits": bits, "control": floats(loss["control"])})
        return cls(**saved | {"loss": loss, "passkey": passkey and _filled(Passkey, passkey)})

    def save(self, folder: Source, language: str = "en") -> list[Path]:
        """Write measure.txt, measure.png and measure.json, each whole or not at all."""
        from posenc.hf.measurement import figure

        contents = {
            "measure.txt": f"{self.text(language)}\n".encode(),
            "measure.png": figure.png(self, language),
            "measure.json": records.as_json(self.to_dict()),
        }
        paths = [Path(folder).expanduser() / name for name in contents]
        for path, content in zip(paths, contents.values(), strict=True):
            records.write(path, content)
        return paths

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from posenc.hf.measurement import figure

        return f"<pre>{escape(self.text())}</pre>{figure.html(self)}"


def _filled(kind: Any, values: dict[str, Any]) -> Any:
    return kind(**{name: values[name] for name in kind.__dataclass_fields__})
