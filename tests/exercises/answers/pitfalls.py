import numpy as np


def packed(tokens, end):
    pieces = [np.split(row, np.flatnonzero(row == end) + 1) for row in tokens]
    return np.stack([np.concatenate([np.arange(len(text)) for text in row]) for row in pieces])


def folded_heads(scores, slopes):
    m, n = np.indices(scores.shape[1:])
    return scores - np.multiply.outer(np.resize(slopes, len(scores)), np.abs(n - m))


def ring(seen, size, slope):
    oldest_first = np.arange(seen - size, seen)
    bias = np.where(oldest_first < 0, -np.inf, slope * (oldest_first - seen + 1))
    return np.roll(bias, seen)


OTHER = {"packed": packed, "folded-heads": folded_heads, "ring": ring}

ONE_ROW = """if len(tokens) > 1:
        return packed_positions(tokens.view(1, -1), end).view_as(tokens)
    column = """
IN_RUNS = "scores + bias.repeat_interleave(len(by_text), 0)"
DISTANCE = "(seen - 1 - slots) % size"
MASK = "empty = slots >= seen"

WRONG = {
    "packed": [
        ("column - start", "column.expand_as(tokens)", "straight along"),
        (".roll(1, dims=1)", "", "one token early"),
        ("column - start", "(column - start) * (tokens != end)", "every end token"),
        ("column = ", ONE_ROW, "into the next"),
        ("column - start", "column - start + 1", "one too large"),
    ],
    "folded-heads": [
        ("(by_text + bias).flatten(0, 1)", IN_RUNS, "different slopes"),
        (".flatten(0, 1)", ".transpose(0, 1).flatten(0, 1)", "grouped by head"),
        ("(by_text + bias)", "torch.cat([by_text[:1] + bias, by_text[1:]])", "first text"),
        ("(p[None, :] - p[:, None]).abs()", "p[:, None] - p[None, :]", "reward"),
        ("-slopes", "slopes", "rise with distance"),
    ],
    "ring": [
        (DISTANCE, "seen - 1 - slots", "no slot is at distance 0"),
        (DISTANCE, "min(seen, size) - 1 - slots", "never moves"),
        (MASK, "empty = slots > (seen - 1) % size", "lap before"),
        (DISTANCE, "((seen - 1) % size - slots).abs()", "between slots"),
        (DISTANCE, "(seen - slots) % size", "no token has arrived"),
        (MASK, "empty = distance < 0", "nothing has been written"),
    ],
}
