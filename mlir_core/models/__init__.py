"""Models to take away: the scikit-learn estimator, and saved files."""
