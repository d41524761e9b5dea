"""Hold `inspect` and `extend` to real checkpoints: each runs at its limit, and fails just past it.

The first run downloads five models. The exit status is 1 if any claim is false.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers

from posenc import hf

# For each model, a length to extend it to.
MODELS = {
    "FacebookAI/roberta-base": 1024,
    "sentence-transformers/all-mpnet-base-v2": 1024,
    "openai/whisper-tiny": 896,
    "facebook/dinov2-small": 728,
    "HuggingFaceTB/SmolLM2-135M": 16_384,
}


def output(model: Any, length: int) -> torch.Tensor | None:
    """The model's states for an input of this length, or None if it fails."""
    torch.manual_seed(0)
    tokens = torch.randint(5, 1000, (1, length))
    inputs = {"input_ids": tokens}
    if model.config.model_type == "whisper":
        inputs = {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": tokens}
    elif model.config.model_type == "dinov2":
        inputs = {"pixel_values": torch.randn(1, 3, length, length)}
    elif model.config.model_type == "llama":  # the last few positions tell as much, and sooner
        inputs = {"input_ids": tokens[:, -8:], "position_ids": torch.arange(length)[None, -8:]}
    try:
        return model(**inputs)[0]
    except (IndexError, RuntimeError):
        return None


def limit_holds(model: Any, report: hf.Report, length: int) -> bool:
    if report.max_length is None:
        return output(model, length + 14) is not None
    at_limit, past_it = (output(model, report.max_length + more) for more in (0, 1))
    return at_limit is not None and past_it is None


def claims(name: str, length: int, out: Path) -> Iterator[tuple[str, bool]]:
    hf.extend_checkpoint(name, length, out)
    before, after = hf.inspect(name), hf.inspect(out)
    old, new = (transformers.AutoModel.from_pretrained(x, dtype=torch.float32) for x in (name, out))
    yield f"limit {before.max_length}", limit_holds(old, before, length)
    yield f"extended, limit {after.max_length}", limit_holds(new, after, length)
    if before.max_length:
        yield f"which is the {length} asked for", after.max_length == length
        a, b = (output(model, before.max_length) for model in (old, new))
        yield "old outputs are unchanged", a is not None and b is not None and a.equal(b)


@torch.no_grad()
def main() -> int:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    failed = False
    for name, length in MODELS.items():
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            for claim, holds in claims(name, length, Path(folder) / "extended"):
                print(f"  {claim:<32} {'ok' if holds else 'FAILED'}", flush=True)
                failed |= not holds
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
