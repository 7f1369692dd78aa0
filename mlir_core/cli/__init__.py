"""The `mlir-dg` command, with a file for each group of subcommands."""

import sys
import warnings

import typer

from mlir_core.cli import data, machine, storage, teaching, training
from mlir_core.data.findings import Answer, QuestionError
from mlir_core.errors import DataWarning, InputError

cli = typer.Typer(help="Explore and teach domain generalization.", no_args_is_help=True, add_completion=False)
cli.command()(teaching.app)
cli.command()(teaching.notebooks)
cli.command()(teaching.homework)
cli.command()(teaching.site)
cli.command()(training.sweep)
cli.command()(training.benchmark)
cli.command()(training.predict)
cli.command("methods")(training.list_methods)
cli.command()(data.inspect)
cli.command()(data.download)
cli.command()(machine.check)
cli.command()(machine.speed)
cli.command()(storage.gallery)
cli.add_typer(storage.cache, name="cache")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="replace")  # a Windows pipe may have no α
    try:
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # a command prints the notes itself
            cli(prog_name="mlir-dg")
    except QuestionError as error:
        sys.exit(error.worded(Answer.as_flag))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
