"""What `hf.inspect` knows of each family, and how it reads a config and words a report."""

from posenc.hf.inspection.reading import families, inspect
from posenc.hf.inspection.report import Report

__all__ = ["Report", "families", "inspect"]
