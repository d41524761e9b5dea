"""Where the book's sources are, the order of its pages, and its interface in each language."""

import re
from functools import cache
from pathlib import Path

import yaml

EXT = Path(__file__).parent.parent
ROOT = EXT.parent
LANGUAGES = ("en", "zh")
SLIDES = "slides"  # the folder of a language's decks, which the site links to and the kit fills
TARGET = re.compile(r"^\(([\w-]+)\)=\n", re.M)


def folder(language: str) -> str:
    """Where a language lives in the site."""
    return "zh/" if language == "zh" else ""


@cache
def chinese() -> dict[str, str]:
    return yaml.safe_load((EXT / "zh.yml").read_text(encoding="utf-8"))


def say(language: str, text: str) -> str:
    """Interface text in a language. Text with no Chinese is an error."""
    if language == "en":
        return text
    if text not in chinese():
        raise LookupError(f"add the Chinese for {text!r} to _ext/zh.yml")
    return chinese()[text]


@cache
def contents() -> dict:
    return yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))


def pages() -> list[str]:
    parts = contents()["parts"]
    return [contents()["root"], *(page["file"] for part in parts for page in part["chapters"])]


def chapters() -> list[str]:
    """The numbered pages, in order."""
    parts = [part for part in contents()["parts"] if part.get("numbered")]
    return [page["file"] for part in parts for page in part["chapters"]]


def source(language: str, page: str) -> str:
    return (ROOT / "chapters" / language / f"{page}.md").read_text(encoding="utf-8")


@cache
def labels() -> dict[str, str]:
    """The page that each label is on, which is the same in both languages."""
    return {label: page for page in pages() for label in TARGET.findall(source("en", page))}


def title(language: str, page: str) -> str:
    return next(line[2:] for line in source(language, page).splitlines() if line.startswith("# "))
