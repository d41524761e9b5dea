"""The length that a model was trained on, as far as its files say."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from posenc import validate
from posenc.encodings.rotary.config_values import Config, load
from posenc.encodings.rotary.scalings import DynamicNTKScaling, YaRNScaling
from posenc.hf.inspection.limits import nominal
from posenc.hf.inspection.table import Values
from posenc.hf.parts import Part, Scheme
from posenc.hf.sources import Source, file_of

EXTENDED = "posenc_trained_length"
HINTS = ("n_positions", "seq_length")  # T5's and BLOOM's, which their code never reads
UNSET = 10**9  # a tokenizer without a limit writes 1e30


def with_trained_length(part: Part, line: Config, values: Values, *, extendable: bool) -> Part:
    """The part, with what its config says of its training."""
    key, rule = line["length"], line["limit"]
    if key is None and part.unit == "tokens" and part.name != "decoder":
        key = next((hint for hint in HINTS if values.given(hint)), None)
    length = None
    if key and isinstance(rule, dict):
        length = nominal(rule, values.whole)
    elif key and type(values.get(key)) is int and values.get(key) > 0:  # XLNet's is -1
        length = values.get(key)
    if length is not None:
        assumed = () if values.given(key) else ("trained_length",)
        part = replace(part, defaults=part.defaults + assumed)
        part = replace(part, trained_length=length, trained_from="config")

    for scheme in part.schemes:
        part = _with_scaling(part, scheme, length)
    if extendable and values.get(EXTENDED) is not None:
        before = validate.whole(EXTENDED, values.get(EXTENDED))
        if any(scheme.kind == "rotary" for scheme in part.schemes) and not part.scaled_length:
            part = replace(part, scaled_length=length)
        part = _stated(part, before, "extend")
    return part


def _with_scaling(part: Part, scheme: Scheme, length: int | None) -> Part:
    """The part, with the lengths before and after a scaling that names the first."""
    scaling: Any = scheme.settings.get("scaling")
    if (original := getattr(scaling, "trained_length", None)) is None:
        return part
    # With YaRN, Qwen leaves the config's length as it was; Llama 3 goes past what its factor says.
    by_factor = isinstance(scaling, (YaRNScaling, DynamicNTKScaling))
    scaled = round(original * scaling.factor) if by_factor else length
    part = replace(part, trained_length=original, trained_from="config", scaled_length=scaled)
    if "scaling" in scheme.defaults or (original == length and "trained_length" in part.defaults):
        assumed = dict.fromkeys([*part.defaults, "trained_length", "scaled_length"])
        return replace(part, defaults=tuple(assumed))
    return _stated(part, original, "config")


def with_side_files(parts: tuple[Part, ...], source: Source) -> tuple[Part, ...]:
    """The parts, with what the tokenizer and sentence-transformers say of the text they read."""
    readers = [part for part in parts if part.unit == "tokens" and part.name in ("text", "encoder")]
    path = Path(source).expanduser()
    if not readers or (path.is_file() and path.name != "config.json"):
        return parts
    part = readers[0]
    if part.trained_from == "extend" or part.scaled_length:
        return parts
    with ThreadPoolExecutor() as pool:  # on the hub, each file costs a round trip
        sentences = pool.submit(_length_in, source, "sentence_bert_config.json", "max_seq_length")
        tokenizer = pool.submit(_length_in, source, "tokenizer_config.json", "model_max_length")
    ceiling = part.max_length or UNSET
    if (length := sentences.result()) and length <= ceiling:
        part = _stated(part, length, "sentence-transformers")
    elif (length := tokenizer.result()) and length <= ceiling:
        unsaid = part.trained_length is None or "trained_length" in part.defaults
        if unsaid or (part.max_length and length < (part.trained_length or 0)):
            part = _stated(part, length, "tokenizer")
    return tuple(part if each is readers[0] else each for each in parts)


def _stated(part: Part, length: int, by: str) -> Part:
    assumed = tuple(name for name in part.defaults if name != "trained_length")
    return replace(part, trained_length=length, trained_from=by, defaults=assumed)


def _length_in(source: Source, name: str, key: str) -> int | None:
    try:
        path = file_of(source, name)
    except OSError:
        return None  # a mirror may refuse a file that is not there, and offline none can be asked
    length = load(path).get(key) if path else None
    return length if type(length) is int and 0 < length < UNSET else None
