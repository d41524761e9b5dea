"""What a comparison keeps in its folder, so that no finished work is lost or done twice."""

import hashlib
import json
import math
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from posenc.experiments import records
from posenc.experiments.budget import MULTIPLES

PACKAGE = Path(__file__).parent.parent
UNSCORED = ("viz", "exercises")  # the folders that no score depends on


def library_digest() -> str:
    """Changes with any of the library's code, or of its texts, that a score may depend on."""
    paths = {
        p.relative_to(PACKAGE) for p in (*PACKAGE.rglob("*.py"), *PACKAGE.glob("data/texts/*"))
    }
    scored = sorted(path for path in paths if path.parts[0] not in UNSCORED)
    return _digest(b"\0".join((PACKAGE / path).read_bytes() for path in scored))


def run(
    folder: Path, inputs: Any, trial: Callable[[], list[float]]
) -> tuple[list[float], dict[str, Any]]:
    """The scores saved for these `inputs`, or else `trial`'s, and the stamp of when it ran."""
    path = folder / "runs" / f"{_digest(json.dumps(inputs).encode())}.json"
    try:
        return _parsed(path.read_bytes())
    except FileNotFoundError:
        pass
    except (ValueError, TypeError, KeyError):
        print(f"{path} is empty or damaged, so that run is done again", file=sys.stderr)
    content = records.as_json({"scores": trial(), **records.stamp()})
    records.write(path, content)
    return _parsed(content)


def _parsed(content: bytes) -> tuple[list[float], dict[str, Any]]:
    saved = json.loads(content)
    scores = [math.nan if score is None else float(score) for score in saved["scores"]]
    if len(scores) != len(MULTIPLES):
        raise ValueError(f"a run has {len(MULTIPLES)} scores, got {len(scores)}")
    date, versions, hardware = str(saved["date"]), dict(saved["versions"]), str(saved["hardware"])
    return scores, {"date": date, "versions": versions, "hardware": hardware}


def stamp_of(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The last date of these runs, and all the versions and hardware that they were made with."""
    versions = [row["versions"] for row in rows]
    packages = dict.fromkeys(name for used in versions for name in used)
    return {
        "date": max(row["date"] for row in rows),
        "versions": {name: _each(v[name] for v in versions if name in v) for name in packages},
        "hardware": _each(row["hardware"] for row in rows),
    }


def replace_record(path: Path, record: dict[str, Any]) -> None:
    """Write `record`. It and the one it replaces are kept in history/, named by their content."""
    content = records.as_json(record)
    kept = [content]  # now, since another command may replace it without ever having seen it
    with suppress(FileNotFoundError):
        kept.append(path.read_bytes())
    for version in kept:
        records.write(path.parent / "history" / f"{_digest(version)}.json", version)
    records.write(path, content)


def _each(values: Iterable[Any]) -> str:
    return " | ".join(dict.fromkeys(map(str, values)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
