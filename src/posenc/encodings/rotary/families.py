"""What each Hugging Face family does with RoPE that its config.json does not say.

`scripts/survey/rotary.py` finds these facts by watching each family's own code, and writes them to
`data/families/rotary.json`.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from posenc.encodings.waves import Layout

TABLE = Path(__file__).parents[2] / "data" / "families" / "rotary.json"
ALL = ""  # the kind of every layer, in a family that has no kinds


@dataclass(frozen=True)
class Family:
    """One family's facts. The defaults are Llama's.

    Args:
        defaults: The values of the keys that a config may leave out.
        aliases: Its own spellings of keys, each with the usual one.
        layout: How its code pairs channels.
        variant: The class that turns as it does, as `rope.KINDS` names it.
        head_keys: The keys that add up to a head's width. Without them, it is width over heads.
        stretch: What that quotient is multiplied by.
        wide: For a kind of layer with heads of another width, the key that gives it.
        dim_key: A key that gives the turned width outright.
        shares: Whether `partial_rotary_factor` narrows the turned width.
        has_settings: Whether it reads `rope_parameters` at all.
        ropes: For each kind of layer, the RoPE settings of a config that gives none.
        fallbacks: For each kind, what fills the gaps in its settings.
        old_keys: For each kind, the top-level keys that fill them first, and with which setting.
        scaled: The kinds that a single `rope_scaling` reaches.
        scalings: The kinds of scaling that it was seen to apply.
        types: Its own names for kinds of scaling.
        sections: The pairs that follow each axis, if the config gives none.
        round_robin: Whether the pairs are dealt to the axes in turn.
        role_key: The list that says which layers rotate.
        roles: For each mark in it, "rotary", "none" or "no attention".
        base_by_layer: Whether that list also gives each layer's base.
        windows: For each kind, the key, divisor and addend that give its window.
        chunks: For each kind, the key that gives the size of its chunks.
        patterns: How each list is made if the config leaves it out; see `Pattern`.
        switches: (key, value, facts): what differs when a key has that value. None if unknown.
        fixed: Keys that change the rotation in other ways, and the value that was checked.
        fixed_for_windows: The same for keys that change only the windows.
        keys: Further keys about rotation that were seen to be harmless.
    """

    defaults: Mapping[str, Any] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    layout: Layout = "halves"
    variant: str = "plain"
    head_keys: Sequence[str] = ("head_dim",)
    stretch: int = 1
    wide: Mapping[str, str] = field(default_factory=dict)
    dim_key: str | None = None
    shares: bool = False
    has_settings: bool = True
    ropes: Mapping[str, Any] = field(default_factory=lambda: {ALL: {}})
    fallbacks: Mapping[str, Any] = field(default_factory=lambda: {ALL: {"rope_theta": 10_000.0}})
    old_keys: Mapping[str, Mapping[str, str]] = field(
        default_factory=lambda: {
            ALL: {"partial_rotary_factor": "partial_rotary_factor", "rope_theta": "rope_theta"}
        }
    )
    scaled: Sequence[str] = (ALL,)
    scalings: Sequence[str] = ("dynamic", "linear", "llama3", "longrope", "proportional", "yarn")
    types: Mapping[str, str] = field(default_factory=dict)
    sections: Sequence[int] | None = None
    round_robin: bool = False
    role_key: str | None = None
    roles: Mapping[str, str] = field(default_factory=lambda: {ALL: "rotary"})
    base_by_layer: bool = False
    windows: Mapping[str, Any] = field(default_factory=dict)
    chunks: Mapping[str, str] = field(default_factory=dict)
    patterns: Mapping[str, Any] = field(default_factory=dict)
    switches: Sequence[Any] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)
    fixed_for_windows: Mapping[str, Any] = field(default_factory=dict)
    keys: Sequence[str] = ()


@dataclass(frozen=True)
class Pattern:
    """How a family marks its layers when the config has no list of them.

    Args:
        cycle: The marks, which repeat.
        backwards: Whether the cycle is counted from the last layer.
        first: The first layer's mark, if it breaks the cycle.
        last: The same for the last layer.
        insists: Whether the last layer has that mark even if the config lists another.
        period_key: A key that gives the cycle another length.
        indices_key: A key that lists some layers by number.
        indexed: The mark of the others, and the mark of those.
        fixed: Keys that change the list in other ways, and the value that was checked.
    """

    cycle: Sequence[Any]
    backwards: bool = False
    first: Any = None
    last: Any = None
    insists: bool = False
    period_key: str | None = None
    indices_key: str | None = None
    indexed: Sequence[Any] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def marks(self, layers: int, period: int | None = None) -> list[Any]:
        cycle = list(self.cycle)
        if period is not None and period != len(cycle):
            (usual, _), (rare, _) = Counter(cycle).most_common(2)
            others = [usual] * (min(period, layers + 1) - 1)
            cycle = [rare, *others] if cycle[0] == rare else [*others, rare]
        marks = [cycle[layer % len(cycle)] for layer in range(layers)]
        marks = marks[::-1] if self.backwards else marks
        marks[0] = marks[0] if self.first is None else self.first
        marks[-1] = marks[-1] if self.last is None else self.last
        return marks


@dataclass(frozen=True)
class Wrapper:
    """A model with a language model inside it.

    Args:
        path: The keys that lead to the language model's config.
        inner: Its family, if that config names none.
        open: Whether that config may name any other family.
        flat: Whether its keys may stand at the top instead.
        own_rope: Whether RoPE settings at the top belong to another of its parts.
        defaults: Where the wrapper's defaults differ from that family's.
    """

    path: Sequence[str]
    inner: str
    open: bool = False
    flat: bool = False
    own_rope: bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict)


_table = json.loads(TABLE.read_bytes())
FAMILIES = {name: Family(**facts) for name, facts in _table["families"].items()}
WRAPPERS = {name: Wrapper(**facts) for name, facts in _table["wrappers"].items()}
UNREAD: dict[str, str] = _table["unread"]  # families with a RoPE that no class here matches
