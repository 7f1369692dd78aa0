import doctest

import pytest

import mlir_core
from mlir_core.analysis import probe


@pytest.mark.parametrize("module", [mlir_core, probe], ids=lambda module: module.__name__)
def test_the_examples_run(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed
