"""Tasks, one training loop, the comparison, recorded runs, and extracts of real checkpoints."""

from posenc.experiments.budget import Budget
from posenc.experiments.contest import compare
from posenc.experiments.diagonal import Diagonal
from posenc.experiments.examination import Examination, examine
from posenc.experiments.extracts import Extract, load_extract
from posenc.experiments.problems import PROBLEMS, Problem, text_problem
from posenc.experiments.records import load_record, record_names
from posenc.experiments.report import by_scheme, table
from posenc.experiments.schemes import MORE_SCHEMES, SCHEMES
from posenc.experiments.tasks import IGNORE, Task, copy_back, dot_order, first_token, reverse
from posenc.experiments.texts import Corpus, load_text, read_text
from posenc.experiments.training import accuracy, bits, train

__all__ = [
    "IGNORE",
    "MORE_SCHEMES",
    "PROBLEMS",
    "SCHEMES",
    "Budget",
    "Corpus",
    "Diagonal",
    "Examination",
    "Extract",
    "Problem",
    "Task",
    "accuracy",
    "bits",
    "by_scheme",
    "compare",
    "copy_back",
    "dot_order",
    "examine",
    "first_token",
    "load_extract",
    "load_record",
    "load_text",
    "read_text",
    "record_names",
    "reverse",
    "table",
    "text_problem",
    "train",
]
