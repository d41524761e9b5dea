from posenc import formula
from posenc.arguments import *
from posenc.order import order_of


def _c(
    q,
    k,
    encoding=None,
    *,
    causal=False,
    window=None,
    sinks=0,
    documents=None,
    mask=None,
    q_positions=None,
    k_positions=None,
    x=None,
    scale=None,
):
    schemes = checked_schemes(encoding)
    call = checked_call(schemes, q, k, causal, window, sinks, q_positions, k_positions, x, scale)
    call.mask = checked_mask(mask, call.q, call.keys)
    call.reordered = order_of(call, checked_documents(documents, call.k))
    return schemes, call


def attention(q, k, v, encoding=None, *, dropout=0.0, backend="auto", **o):
    schemes, call = _c(q, k, encoding, **o)
    call.fast = backend != "reference"
    return formula.attend(schemes, call, checked_values(v, call.k), dropout).to(call.q.dtype)


def attention_weights(q, k, encoding=None, **o):
    schemes, call = _c(q, k, encoding, **o)
    return formula.weigh(schemes, call)[0].to(call.q.dtype)
