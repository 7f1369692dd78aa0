"""The speed benchmark: the engine beside an ordinary PyTorch loop."""
