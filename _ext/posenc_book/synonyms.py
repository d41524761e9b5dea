"""The terms that search takes to mean the same: the glossary's pairs, and the field's words."""

import re

import yaml

from posenc_course import book

ENTRY = re.compile(r"^\| \[(.+?)\]\(.+?\) · (.+?) \|", re.M)


def synonyms() -> list[list[str]]:
    """Groups of terms. Two groups that share a term are one."""
    groups = yaml.safe_load((book.EXT / "synonyms.yml").read_text(encoding="utf-8"))
    glossary = book.source("en", "glossary") if "glossary" in book.pages() else ""
    for english, chinese in ENTRY.findall(glossary):
        # An entry may list several terms, or give a short name in brackets.
        for terms, twin in zip(english.split(", "), chinese.split("、"), strict=True):
            groups.append([*terms.removesuffix(")").split(" ("), twin])
    return groups
