"""The `posenc` command: inspect, extend or measure a checkpoint, or compare schemes."""

import argparse
import itertools
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from posenc import hf

MODEL = "a name on the Hugging Face hub, a folder, or a config.json"


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser("posenc", description="Positional encoding in real models.")
    commands = options.add_subparsers(dest="command", required=True, metavar="COMMAND")
    language = (
        "zh" if (os.environ.get("LC_ALL") or os.environ.get("LANG", ""))[:2] == "zh" else "en"
    )

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        own.add_argument("model", metavar="MODEL", help=MODEL)
        own.add_argument("--language", "--lang", choices=["en", "zh"], default=language)
        return own

    add = command("inspect", "say which schemes a model uses, and how far it goes").add_argument
    add("--json", action="store_true", help="print JSON, for a script")

    add = command("extend", "write a copy of a model that takes longer inputs").add_argument
    add(
        "--length",
        type=int,
        required=True,
        metavar="N",
        help="tokens, or an image's side in pixels",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="a folder that does not exist yet")
    add("--method", help="for a table: waves (the default), tile, hierarchical or interpolate. "
        "For RoPE: yarn (the default), linear, ntk, dynamic or extrapolate")  # fmt: skip
    add("--part", help="which part that inspect lists, such as vision; by default the text")

    add = command("measure", "measure loss by position, and recall of a passkey").add_argument
    add("--text", type=Path, metavar="FILE", help="your own UTF-8 text")
    add("--lengths", type=int, nargs="+", metavar="N", help="by default, around the trained length")
    add("--depths", type=float, nargs="+", metavar="D", help="where to hide the key, from 0 to 1")
    add("--trials", type=int, default=1, help="keys for each length and depth (default 1)")
    add("--only", choices=["loss", "passkey"], help="run just one of the two tests")
    add("--device", help="by default a GPU, if there is one")
    add("--seed", type=int, default=0)
    add("--out", type=Path, metavar="DIR", help="for the table, plot and JSON; by default a new "
        "folder, measurement-1 or the next number")  # fmt: skip
    add("--json", action="store_true", help="print JSON in place of the table")

    commands.add_parser("compare", help="train small models with several schemes, and compare them")
    return options


def inspect(given: argparse.Namespace) -> str:
    report = hf.inspect(given.model, given.language)
    return json.dumps(report.to_dict(), indent=2) if given.json else report.text()


def extend(given: argparse.Namespace) -> str:
    done = hf.extend_checkpoint(
        given.model, given.length, given.out, method=given.method, part=given.part
    )
    return done.text(given.language)


def measure(given: argparse.Namespace) -> str:
    numbered = (Path(f"measurement-{number}") for number in itertools.count(1))
    out = given.out or next(folder for folder in numbered if not folder.exists())
    # Found out now, and not after minutes of work.
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise NotADirectoryError(f"cannot write to {out}: {nearest} is not a writable folder")
    if (out / "measure.json").exists():
        raise FileExistsError(f"{out} already holds a measurement. Name another folder")
    result = hf.measure_checkpoint(
        given.model,
        loss=given.only != "passkey",
        passkey=given.only != "loss",
        **{k: getattr(given, k) for k in ("text", "lengths", "depths", "trials", "device", "seed")},
    )
    print(*result.save(out, given.language), sep="\n", file=sys.stderr)
    return json.dumps(result.to_dict(), indent=2) if given.json else result.text(given.language)


def main(words: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if words is None else words
    if words and words[0] == "compare":
        from posenc import compare  # here, since it imports matplotlib

        return compare.main(list(words[1:]), "posenc compare")
    given = parser().parse_args(words)
    try:
        text = {"inspect": inspect, "extend": extend, "measure": measure}[given.command](given)
    except (ValueError, TypeError, OSError, ImportError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("\nStopped. Nothing was written.")
    # Where the output's encoding has no Chinese, as in a pipe on Windows, escape and do not fail.
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(f"{text}\n".encode(encoding, "backslashreplace").decode(encoding))
