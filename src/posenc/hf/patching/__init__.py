"""Our attention inside the models whose position bias makes their own attention quadratic."""

from typing import TypeVar

from torch import nn

from posenc.hf.sources import extra

Model = TypeVar("Model", bound=nn.Module)


def patch(model: Model) -> Model:
    """Give a model of the T5 family, or a BLOOM, ``posenc.attention``, and return the model.

    Its memory then grows in proportion to the length. Its weights, config and logits stay as they
    were, except at padding that has no token to attend to. What it saves is an ordinary model.

    Args:
        model: A T5, Flan-T5, ByT5, mT5, umT5 or BLOOM with any head, or a module that holds one.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(
            f"patch takes a loaded model, got {model!r:.60}. Call from_pretrained first"
        )
    extra("transformers")
    from posenc.hf.patching import bloom, t5  # here, since they import transformers

    found = [
        (family, module)
        for module in model.modules()
        for family in (t5, bloom)
        if isinstance(module, family.STACKS)
    ]
    if not found:
        raise ValueError(
            f"patch knows T5, Flan-T5, ByT5, mT5, umT5 and BLOOM, but not {type(model).__name__}. "
            "A model with RoPE or a table of positions adds no bias, and so needs no patch"
        )
    for family, stack in found:  # all of them first, so that a refusal changes nothing
        family.check(stack)
    for family, stack in found:
        family.install(stack)
    t5.spare_generate_its_mask(model)
    return model
