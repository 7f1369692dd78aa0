"""Empirical risk minimisation: descend the task loss on all the sources, and nothing else."""

from mlir_core.methods.base import Method


class ERM(Method):
    name = "erm"
    title = "ERM"
    version = 1
    reference = "Vapnik, An overview of statistical learning theory, 1999"
