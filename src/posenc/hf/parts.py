"""What is known of one stack of layers: its schemes, and how long an input it takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Scheme:
    """One way in which a model learns of position.

    Attributes:
        kind: Such as ``"learned"``, ``"rotary"`` or ``"t5"``; ``"none"``; or ``"unknown"``.
        layers: The layers that use it, counting from 0, or None if it is added to the input or
            its kind is unknown.
        settings: Such as ``base``, ``layout``, ``share``, ``scaling`` and ``window``. An unknown
            scheme has a ``reason``.
        defaults: The settings that the config does not give, which are its family's defaults.
    """

    kind: str
    layers: tuple[int, ...] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    defaults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Part:
    """One stack of layers. Whisper has two, and so has a language model that sees images.

    Attributes:
        name: ``"text"``, ``"encoder"``, ``"decoder"``, ``"vision"``, ``"audio"``, or a tower's key.
        unit: What the lengths count: ``"tokens"``, ``"frames"`` of a spectrogram, ``"samples"`` of
            a waveform, or ``"pixels"`` of an image's side.
        schemes: Its ``Scheme``\\ s.
        trained_length: What the config or tokenizer says that it was trained on, or None.
        max_length: The most that runs without an error, or None if no such limit is known.
        limit_known: False if ``max_length`` is None only because the limit is unknown.
        length_key: Where the config sets the length, such as ``("text_config", "n_positions")``.
        family: Its ``model_type``.
        depth: How many layers it has, if that is known.
        windows: In a family without RoPE, the layers that have each sliding window. With RoPE,
            ``window`` is among a scheme's settings.
        trained_from: What gave ``trained_length``: ``"config"``, ``"tokenizer"``,
            ``"sentence-transformers"`` or ``"extend"``.
        scaled_length: The length that a scaled RoPE is meant to reach.
        exact: Whether much shorter inputs fail too.
        interpolates: Whether ``interpolate_pos_encoding=True`` lifts the limit.
        defaults: Those of ``schemes``, ``layers``, ``windows`` and the three lengths that the
            config does not give, which are its family's defaults.
    """

    name: str
    unit: str
    schemes: tuple[Scheme, ...]
    trained_length: int | None = None
    max_length: int | None = None
    limit_known: bool = True
    length_key: tuple[str, ...] | None = None
    family: str | None = None
    depth: int | None = None
    windows: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    trained_from: str | None = None
    scaled_length: int | None = None
    exact: bool = False
    interpolates: bool = False
    defaults: tuple[str, ...] = ()


def unknown(reason: str, detail: str = "") -> Scheme:
    """A scheme that cannot be named. `reason` is a key of `inspection.words.REASONS`."""
    return Scheme("unknown", settings={"reason": reason, "detail": detail})
