import numpy as np


def codes(positions, dim):
    angles = np.outer(positions.astype(float), np.logspace(0, -4, dim // 2, endpoint=False))
    return (1j * np.exp(-1j * angles)).view(float)


def far(p, dim):
    return np.sin(p / 1e4 ** (np.arange(0, dim, 2) / dim))


OTHER = {"codes": codes, "far": far}

TIPS = "torch.stack([turned.sin(), turned.cos()], dim=-1)"


def by_channel(exponent):
    angles = f"(positions[:, None] * 1e4 ** (-{exponent} * torch.arange(dim) / dim))"
    return f"torch.where(torch.arange(dim) % 2 == 0, {angles}.sin(), {angles}.cos())"


WRONG = {
    "codes": [
        ("torch.stack", "torch.cat", "two halves"),
        ("[turned.sin(), turned.cos()]", "[turned.cos(), turned.sin()]", "changed places"),
        ("-2 * pairs", "-pairs", "too gently"),
        ("-2 * pairs", "2 * pairs", "sign of the exponent"),
        (TIPS, by_channel(1), "share one frequency"),
        (TIPS, by_channel(2), "counts channels"),
        ("positions[:, None]", "torch.arange(len(positions))[:, None]", "0, 1, 2"),
    ],
    "far": [
        (", dtype=torch.float64", "", "wrong at 100,000"),
        ("(-channels / dim)", "(-channels.float() / dim).double()", "wrong at 100,000"),
        ("(p * omega)", "(p * omega.float().double())", "wrong at 100,000"),
        ("(p * omega)", "(torch.tensor(float(p)) * omega)", "wrong at 20,000,001"),
    ],
}
