"""Which runs a request means; looking them up, and training what is missing."""
