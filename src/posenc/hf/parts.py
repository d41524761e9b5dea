"""What is known of one stack of layers: its schemes, and how long an input it takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Scheme:
    """One way in which a model learns of position.

    Attributes:
        kind: Such as ``"learned"``, ``"rotary"`` or ``"t5"``; ``"none"``; or ``"unknown"``.
        layers: The layers that use it, counting from 0, or None if it is added to the input.
        settings: Such as ``base``, ``layout``, ``share``, ``scaling`` and ``window``.
    """

    kind: str
    layers: tuple[int, ...] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """One stack of layers. Whisper has two, and so has a language model that sees images.

    Attributes:
        name: ``"text"``, ``"encoder"``, ``"decoder"``, ``"vision"`` or ``"audio"``.
        unit: What the lengths count: ``"tokens"``, ``"frames"``, or ``"pixels"`` of an image's side.
        schemes: Its ``Scheme``\\ s.
        trained_length: What the config or tokenizer says that it was trained on, or None.
        max_length: The most that runs without an error, or None if no such limit is known.
        limit_known: False if ``max_length`` is None only because the limit is unknown.
        length_key: Where the config sets the length, such as ``("text_config", "n_positions")``.
    """

    name: str
    unit: str
    schemes: tuple[Scheme, ...]
    trained_length: int | None = None
    max_length: int | None = None
    limit_known: bool = True
    length_key: tuple[str, ...] | None = None
