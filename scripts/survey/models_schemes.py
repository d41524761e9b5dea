"""Which schemes a stack uses. With all of them silenced, it must be blind to order."""

import inspect
import re
import sys
from types import FrameType
from typing import Any

from survey.models_carriers import silenced, suspects
from survey.models_layers import around_layers, differ, layer_lists, noticing_layers
from survey.models_stacks import Stack
from survey.tiny import Keys

UNKNOWN: Keys = {"kind": "unknown"}
# For each kind, its settings and the keys that may hold them.
SETTINGS = {
    "t5": {
        "buckets": "relative_attention_num_buckets num_buckets",
        "max_distance": "relative_attention_max_distance max_bucket_distance",
    },
    "alibi": {"heads": "n_head n_heads num_attention_heads"},
    "window": {"side": "window_size"},
    "deberta": {"buckets": "position_buckets"},
    "shaw": {
        "left": "left_max_position_embeddings",
        "right": "right_max_position_embeddings",
        "max_distance": "encoder_max_relative_position",
    },
    "convolution": {
        "kernel": "conv_pos_kernel_size conv_depthwise_kernel_size num_conv_pos_embeddings"
    },
    "learned": {"patch": "patch_size"},
    "sinusoidal": {"patch": "patch_size"},
    "rotary": {"base": "rope_theta", "patch": "patch_size"},
}


def schemes(stack: Stack) -> list[Keys]:
    with silenced(stack, []) as spare:  # running may fill caches that silencing would miss
        length = spare.short()
        called, usual = functions_called(spare, length), spare.run(length)
    kinds = {*suspects(stack)}
    rotates = "rotary" in kinds or re.search("rotary|rotate|_rope", called)
    if stack.unit == "tokens" and rotates and "alibi" not in called:
        # The survey of RoPE has the details. GPT-J keeps its angles in a table of sinusoids.
        others = kinds - {"rotary", "sinusoidal", "convolution", "alibi"}
        return [{"kind": "rotary", "where": "config"}, *([UNKNOWN] if others else [])]
    if kinds <= {"convolution"} and not re.search(r"softmax|attention_f|\b(sin|cos)\b", called):
        if hasattr(stack.model.config, "num_attention_heads"):
            raise ValueError("it has heads, but no layer that was built attends")
        return [{"kind": "none", "where": "no attention"}]

    with silenced(stack, kinds) as blind:
        complete = not any(noticing_layers(blind, length))
    found = [s for kind in sorted(kinds) if (s := _scheme(stack, kind, kinds, length, complete))]
    # Two suspects may act only together. Those that were let off must then make a difference.
    with silenced(stack, kinds - {scheme["kind"] for scheme in found}) as rest:
        complete = complete and not differ(usual, rest.run(length))
    named = [scheme for scheme in found if scheme != UNKNOWN]
    found = named if complete and named == found else [*named, UNKNOWN]
    return found or [{"kind": "none", "where": "layers"}]


def _scheme(stack: Stack, kind: str, kinds: set[str], length: int, complete: bool) -> Keys | None:
    """The scheme, if it plays a part, and whether that is at the input or in every layer."""
    with silenced(stack, kinds) as blind:
        without = around_layers(blind, length)
    with silenced(stack, kinds - {kind}) as alone:
        at_input = any(map(differ, around_layers(alone, length), without))
        layers = noticing_layers(alone, length)
    if not any(layers) or not (complete or at_input):
        return None
    # ALBERT has no list of layers to skip, and only a table is sure to lie outside them.
    placed = at_input or all(layers) if layer_lists(stack) else kind in ("learned", "sinusoidal")
    if kind == "unknown" or not placed:
        return UNKNOWN
    scheme: Keys = {"kind": kind, "where": "input" if at_input else "layers"}
    return scheme | ({"settings": found} if (found := settings(stack, kind)) else {})


def settings(stack: Stack, kind: str) -> Keys:
    """Each setting's key in the config, or its value if the code fixes it."""
    found: Keys = {}
    for name, keys in SETTINGS.get(kind, {}).items():
        if key := next((k for k in keys.split() if k in vars(stack.model.config)), None):
            found[name] = key
    for module in stack.model.modules() if kind == "t5" else []:
        if bucket := getattr(module, "relative_position_bucket", None):  # MPNet's
            found["max_distance"] = inspect.signature(bucket).parameters["max_distance"].default
    return found


def functions_called(stack: Stack, length: int) -> str:
    names = set()

    def note(frame: FrameType, event: str, function: Any) -> None:
        names.add(function.__name__ if event == "c_call" else frame.f_code.co_name)

    sys.setprofile(note)
    try:
        stack.run(length)
    finally:
        sys.setprofile(None)
    return " ".join(names)
