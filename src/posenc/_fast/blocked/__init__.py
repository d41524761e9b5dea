"""Attention a block of queries at a time, so that memory grows only linearly with length.

`plan` lays out the blocks, on the host, and `skipping` narrows them. `forward` and `backward` then
run them without reading a value back, and `op` joins the two to autograd.
"""
