"""Training in other processes, so that it never blocks a page."""
