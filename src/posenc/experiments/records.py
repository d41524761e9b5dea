"""Runs too slow for a page: their results, with everything needed to repeat them."""

import datetime
import json
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from posenc import validate

FOLDER = Path(__file__).parent.parent / "data" / "records"


def load_record(name: str) -> dict[str, Any]:
    """Return a recorded run: its ``results``, with its command, seeds, versions and hardware."""
    validate.one_of("name", name, record_names())
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def record_names() -> list[str]:
    """Return the names of the recorded runs."""
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def save_record(path: Path, results: Any, *, command: str, seeds: Sequence[int]) -> None:
    """Write `results` with the circumstances of the run."""
    used = [name for name in ("torch", "numpy", "transformers") if name in sys.modules]
    record = {
        "command": command,
        "date": datetime.date.today().isoformat(),
        "seeds": list(seeds),
        "versions": {"python": platform.python_version()}
        | {name: str(sys.modules[name].__version__) for name in used},
        "hardware": hardware(),
        "results": results,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def hardware() -> str:
    """The processor and its threads in use, and the GPU if there is one."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    cpu = f"{names[0] if names else platform.processor()}, threads: {torch.get_num_threads()}"
    return f"{torch.cuda.get_device_name()}; {cpu}" if torch.cuda.is_available() else cpu
