"""Survey one family under every setting of the switches that bear on position."""

import inspect
import itertools
import re
import sys
from typing import Any

import transformers

from posenc.hf.inspection.table import spelling
from survey import tiny
from survey.models_building import FAILURES, built, model_class
from survey.models_carriers import enliven
from survey.models_limits import limit
from survey.models_schemes import UNKNOWN, schemes
from survey.tiny import Keys

POSITIONAL = r"(^|[._])(pos(?!t)|alibi|rel_|relative|rotary|rope|abs|sinus)|att(entio)?n_type$"
IRRELEVANT = r"cache|tie_|norm|bias|dropout|output_|return_|summary|_loss|spec_aug|use_mask|kernels"
IRRELEVANT += r"|add_cross_attention|adapter|scale_embedding"
# The values to try for switches that are not true or false.
CHOICES: dict[str, list[Any]] = {
    "position_embedding_type": ["absolute", "rotary", "rope", "sine", "learned"],
    "position_embeddings_type": [None, "relative", "relative_key", "rotary"],
    "pos_att_type": [None, ["c2p"], ["p2c"], ["c2p", "p2c"]],
    "encoder_attention_type": ["local", "transient-global"],
    "attention_type": ["original_full", "block_sparse"],
}
# DeBERTa's code reads these, though its config does not declare them.
UNDECLARED: dict[str, Keys] = {"deberta-v2": {"conv_kernel_size": [0, 3], "position_buckets": [-1]}}
GRID_KEYS = {"image_size", "num_position_embeddings"}


def defaults_of(name: str) -> Keys:
    config = tiny.config_classes()[name]()
    common = vars(transformers.PreTrainedConfig())
    own = {k: v for k, v in config.to_dict().items() if k not in common and k != "model_type"}
    own |= {f"attn_config.{k}": v for k, v in own.get("attn_config", {}).items()}  # MPT's
    return own | {key: values[0] for key, values in UNDECLARED.get(name, {}).items()}


def parts(name: str, defaults: Keys, switches: Keys) -> list[Keys]:
    first, second = (built(name, defaults, switches, turn) for turn in (0, 1))
    enliven(first[0].model)
    found = []
    for stack, other in zip(first, second, strict=True):
        part: Keys = {"name": stack.name, "unit": stack.unit, "layers": stack.layer_keys}
        part["schemes"] = schemes(stack)
        part["limit"] = limit(stack, other)
        grid = stack.unit == "pixels" and any(s["kind"] == "learned" for s in part["schemes"])
        if grid and part["limit"] == "none" and not GRID_KEYS & defaults.keys():
            part["limit"] = "unknown"  # DETR's table has a fixed size, beyond any image tried
        part["length"] = _length_key(part, defaults)
        found.append(part)
    return found


def _length_key(part: Keys, defaults: Keys) -> str | None:
    """The key that sets the limit, or else the one that names the length trained on."""
    if isinstance(part["limit"], dict):
        return part["limit"]["key"]
    side = "target|decoder" if part["name"] == "decoder" else "source|encoder"
    usual = f"max_position_embeddings|n_positions|context_length|max_seq_len|max_({side})_pos.*"
    pattern = {"tokens": usual, "pixels": "image_size"}.get(part["unit"], "")
    return next((k for k in defaults if re.fullmatch(pattern, k)), None)


def attempt(name: str, defaults: Keys, switches: Keys) -> list[Keys] | None:
    try:
        return parts(name, defaults, switches)
    except FAILURES:
        return None


def options_of(name: str, defaults: Keys, usual: list[Keys]) -> dict[str, list[Any]]:
    """The switches that speak of position or change the answer, each with its values to try."""
    places = {scheme.get("where") for part in usual for scheme in part["schemes"]}
    rope = "config" in places  # then the survey of RoPE tries the switches that concern it
    code = inspect.getsource(sys.modules[model_class(name).__module__])
    options = {key: values for key, values in UNDECLARED.get(name, {}).items() if values[1:]}
    for key, value in defaults.items():
        named = re.search(POSITIONAL, key) and not (rope and re.search("rope|rotary", key))
        doubted = not (rope or "no attention" in places or re.search(IRRELEVANT, key))
        if key in CHOICES:
            read = [v for v in CHOICES[key] if not isinstance(v, str) or f'"{v}"' in code]
            options[key] = [value, *(v for v in read if v != value)]
        elif isinstance(value, str) and named:
            options[key] = [value]
        elif isinstance(value, bool) and (
            named or (doubted and attempt(name, defaults, {key: not value}) != usual)
        ):
            options[key] = [value, not value]
    if "rope_parameters" in defaults and usual[0]["unit"] == "tokens" and not (rope or options):
        raise ValueError("it takes RoPE settings, and nothing was found that turns them on")
    return options


def cases(name: str, defaults: Keys) -> tuple[list[str], list[Keys]]:
    """The switches that matter, and for each answer the values of them that give it."""
    usual = parts(name, defaults, {})
    if all(part["schemes"] == [UNKNOWN] for part in usual):
        raise ValueError("no scheme was identified")
    options = options_of(name, defaults, usual)
    rows = list(itertools.product(*options.values()))
    answers = [
        usual,
        *(attempt(name, defaults, dict(zip(options, row, strict=True))) for row in rows[1:]),
    ]
    found: list[Keys] = []
    for row, result in zip(rows, answers, strict=True):
        if result is not None and not _ignored(list(options), row, rows, answers):
            if not any(case["parts"] == result for case in found):
                found.append({"when": [], "parts": result})
            case = next(case for case in found if case["parts"] == result)
            case["when"].append([spelling(value) for value in row])
    return list(options), found


def _ignored(keys: list[str], row: tuple[Any, ...], rows: list[Any], answers: list[Any]) -> bool:
    """Whether the row asks for another scheme and transformers takes no notice.

    MPT adds ALiBi even with `alibi` off. What such a checkpoint was trained with is unknown.
    """
    for index, key in enumerate(keys):
        if row[index] != rows[0][index] and re.search("alibi$|embeddings?_type", key):
            usual = (*row[:index], rows[0][index], *row[index + 1 :])
            if answers[rows.index(usual)] == answers[rows.index(row)]:
                return True
    return False
