"""Models to take away: the scikit-learn estimator, saved files, and the penalty as a module."""
