import numpy as np


def gradient(positions, upstream, max_len):
    return np.einsum("blp,bld->pd", np.eye(max_len)[positions], upstream)


def two_digits(table, rows, alpha):
    one = np.eye(len(table))
    mixing = (alpha * one[:, None] + (1 - alpha) * one).reshape(-1, len(table))
    return mixing[:rows] @ np.linalg.solve(mixing[: len(table)], table)


OTHER = {"gradient": gradient, "two-digits": two_digits}

ADDED = "gradient.index_add(0, rows, terms)"
BY_TEXT = "sum(gradient.index_put((p,), u) for p, u in zip(positions, upstream))"
VISITS = "rows.bincount(minlength=max_len).clamp(min=1)[:, None]"
COLUMNS = "torch.arange(positions.shape[1]).repeat(len(positions))"
BASIS = "(table - alpha * table[0]) / (1 - alpha)"
BLEND = "alpha * basis[high] + (1 - alpha) * basis[low]"
PASTED = "torch.cat([table, (alpha * table[high] + (1 - alpha) * table[low])[len(table) :]])"

WRONG = {
    "gradient": [
        (ADDED, "gradient.index_put((rows,), terms)", "only one of them"),
        (ADDED, BY_TEXT, "packed together"),
        (ADDED, f"{ADDED} / {VISITS}", "You average"),
        (ADDED, f"{ADDED} / len(positions)", "size of the batch"),
        ("positions.flatten()", COLUMNS, "0, 1, 2"),
    ],
    "two-digits": [
        (BASIS, "table", "towards row 0"),
        (BLEND, PASTED, "The old rows are right"),
        ("high, low =", "low, high =", "changed places"),
        (" / (1 - alpha)", "", "too short"),
        (BASIS, "table / (1 - alpha)", "the same vector"),
    ],
}
