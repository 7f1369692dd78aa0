"""The `Domains` type, generated data sets, splits and preprocessing."""
