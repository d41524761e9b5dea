"""Extend a model that is in memory."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from posenc.hf.extension import companions
from posenc.hf.extension.plan import Extension, plan
from posenc.hf.extension.tables import lengthened
from posenc.hf.extension.twins import REMOVED, Edit, Twins, place, tensors
from posenc.hf.sources import extra


def extend(
    model: Any,
    length: int,
    *,
    method: str | None = None,
    part: str | None = None,
    tokenizer: Any = None,
    processor: Any = None,
) -> Any:
    """Change a transformers model and its config to take longer inputs, and return the model.

    It runs at once, and again after ``save_pretrained`` and a plain ``from_pretrained``. If this
    raises an error, nothing has changed. A table becomes a new parameter, so build the optimizer
    afterwards. Expect to fine-tune: running at a length is not the same as reading it well.

    Args:
        model: One with a table of positions, with RoPE, or with a grid of patches as in ViT.
        length: In tokens, or for a grid in pixels of the image's side.
        method: For a learned table ``"waves"``, ``"tile"`` or ``"hierarchical"``, which leave
            outputs at the old lengths unchanged, or ``"interpolate"``, which does not. For RoPE
            ``"yarn"``, ``"linear"``, ``"ntk"`` or ``"dynamic"``. The first of each is the
            default. ``"extrapolate"`` lets sinusoids or RoPE go on as they are.
        part: Which of the ``parts`` that ``inspect`` names, if not the first that reads tokens:
            ``"vision"`` for CLIP's images, say.
        tokenizer: Its ``model_max_length`` is set to match.
        processor: An image processor, whose size and crop are set to match, or a processor that
            holds one or a tokenizer.
    """
    if not isinstance(model, extra("transformers").PreTrainedModel):
        raise TypeError(
            f"model must be a transformers model, got {type(model).__name__}. For a folder or a "
            "name on the hub, use extend_checkpoint"
        )
    config = model.config.to_dict()
    extension = plan(config, length, method, part)
    twins = Twins(type(model), config, extension.config)
    edits = [
        *_tables(model, twins, extension),
        *twins.edits(model),
        *_companions(model, tokenizer, processor, extension),
    ]
    for owner, key, value in edits:  # only now that nothing else can fail
        if value is REMOVED:
            owner.__dict__.pop(key, None)  # many modules may hold the one config
        else:
            setattr(owner, key, value)
    return model


def _tables(model: Any, twins: Twins, extension: Extension) -> Iterator[Edit]:
    unsaved = model._keys_to_ignore_on_save or ()
    extension.require_tables([name for name in twins.tables if name not in unsaved])
    live = tensors(model)
    made: dict[Tensor, Tensor] = {}  # so that a shared table stays shared
    for name in twins.tables:
        if name not in live:
            raise ValueError(f"the model has no {name}; merge or remove its adapters first")
        table = live[name]
        if table not in made:
            made[table] = lengthened(table, name, twins, extension)
            if isinstance(table, nn.Parameter):
                made[table] = nn.Parameter(made[table], table.requires_grad)
        yield *place(model, name), made[table]


def _companions(model: Any, tokenizer: Any, processor: Any, extension: Extension) -> Iterator[Edit]:
    if tokenizer is None:
        tokenizer = getattr(processor, "tokenizer", None)
    elif not hasattr(tokenizer, "model_max_length"):
        raise TypeError(
            f"tokenizer must be a transformers tokenizer, got {type(tokenizer).__name__}. "
            "Pass a processor as processor="
        )
    for owner, mend in (
        (tokenizer, companions.tokenizer),
        (getattr(processor, "image_processor", processor), companions.image_processor),
        (getattr(model, "generation_config", None), companions.generation),
    ):
        if owner is not None:
            yield from ((owner, *change) for change in mend(vars(owner), extension).items())
