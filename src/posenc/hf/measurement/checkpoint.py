"""Measure a model that is not loaded yet."""

from typing import Any

import torch

from posenc import validate
from posenc.hf import sources
from posenc.hf.inspection import inspect
from posenc.hf.measurement.lengths import checked_lengths
from posenc.hf.measurement.logits import why_not
from posenc.hf.measurement.result import Measurement
from posenc.hf.measurement.run import measure
from posenc.hf.patching import patch


def measure_checkpoint(
    source: sources.Source, *, device: str | None = None, **options: Any
) -> Measurement:
    """Load the model in a folder or on the hub, and ``measure`` it with these options.

    It runs on ``device``, by default a GPU if there is one. On a CPU it is loaded in float32, and
    elsewhere in the dtype that it was saved in.
    """
    transformers = sources.extra("transformers")
    config = sources.pretrained(transformers.AutoConfig, source)
    loader, place = _loader(transformers, config, source), _device(device)
    if options.get("lengths") is not None:  # before the weights are downloaded
        options["lengths"] = checked_lengths(options["lengths"], inspect(source).max_length)
    model = _load(transformers, loader, source, torch.float32 if place.type == "cpu" else "auto")
    if config.model_type == "bloom" and not config.slow_but_exact:
        patch(model)  # whose own attention would hold whole matrices
    tokenizer = sources.pretrained(transformers.AutoTokenizer, source)
    return measure(model.to(place), tokenizer, **options)


def _loader(transformers: Any, config: Any, source: sources.Source) -> Any:
    """BERT and its kin have a class of each kind, and `is_decoder` says which was trained."""
    if not config.is_encoder_decoder:
        decoder = getattr(config, "is_decoder", False)
        if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not decoder:
            return transformers.AutoModelForMaskedLM
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return transformers.AutoModelForCausalLM
    raise ValueError(why_not(str(source), config))


def _load(transformers: Any, loader: Any, source: sources.Source, dtype: Any) -> Any:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it would call a file without a head corrupted
    try:
        model, loading = sources.pretrained(loader, source, dtype=dtype, output_loading_info=True)
    finally:
        transformers.logging.set_verbosity(verbosity)
    if missing := sorted(loading["missing_keys"]):
        raise ValueError(
            f"{source} was saved without a trained language-model head ({missing[0]} would be "
            "random), so its loss would mean nothing. Measure the model that it was tuned from"
        )
    return model


def _device(name: str | None) -> torch.device:
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if name is None:
        return gpu or torch.device("cpu")
    validate.one_of("device", str(name).split(":")[0], ["cpu", *([gpu.type] if gpu else [])])
    return torch.device(name)
