"""Commands that try this computer out."""

from typing import Annotated

import typer
from typer import Option

from mlir_core.cli.options import Backbone, Data, Device
from mlir_core.experiments import device_check


def check(device: Device = None) -> None:
    """Train a few steps of every method on a device, and compare them with the CPU. Paste the table in a bug report."""
    if not device_check.report(device):
        raise typer.Exit(1)


def speed(
    data: Data = "moons",
    backbone: Backbone = None,
    runs: Annotated[int, Option(min=1, help="Bilevel runs to time.")] = 100,
    device: Device = None,
) -> None:
    """Time the engine beside an ordinary PyTorch loop. `--data large` generates a set of DomainNet's shape."""
    from mlir_core.experiments.speed import report

    report(data, backbone, runs, device)
