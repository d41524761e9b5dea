"""Checks for the book's exercises, which say what went wrong and not only that something did."""

from posenc.exercises.tutor import Verdict, check

__all__ = ["Verdict", "check"]
