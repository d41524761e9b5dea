"""Ask each family in transformers, built small with random weights, how it treats position."""
