"""The options that several commands share."""

import csv
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mlir_core.data.options import LIST_OPTIONS, OPTIONS, ReadOptions
from mlir_core.errors import InputError

Data = Annotated[str, Option(help="A built-in or public set's name, or a folder, .zip, .npz or table.")]
Out = Annotated[Path, Option(help="The file to write: CSV, or LaTeX if it ends in .tex, or Markdown if in .md.")]
Backbone = Annotated[
    str | None, Option(help="For images: resnet18, resnet50 (the default), dinov2-small, or a Hugging Face model.")
]
Targets = Annotated[str | None, Option(help="Held-out domains, separated by commas. Default: each in turn.")]
Methods = Annotated[str, Option(help="Methods, separated by commas, or 'all' for every network. See: mlir-dg methods.")]
Steps = Annotated[int | None, Option(help="Training steps. Default: 400; 500 when fine-tuning.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: cuda if there is one.")]
Finetune = Annotated[bool, Option("--finetune", help="Train the whole backbone.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the file even if mlir-dg did not write it.")]
Preset = Annotated[str, Option(help="Defaults and search space: recipe, paper or paper-domainnet.")]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address, to train on a cluster.")]
Settings = Annotated[
    list[str] | None, Option("--set", help="Any other setting, as NAME=VALUE; in a sweep, NAME=A,B,C. Can be repeated.")
]
OWN_OPTIONS = ("seeds", "target", "method", "device", "preset", "data", "fresh", "weighted")  # --set cannot give these


def listed(text: str | None) -> list[str] | None:
    """Values separated by commas. One that holds a comma is in double quotes."""
    if text is None:
        return None
    return [part.strip() for row in csv.reader([text], skipinitialspace=True) for part in row if part.strip()]


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `options` by a flag for each field of `ReadOptions`."""

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        flags = {name: given.pop(name) for name in OPTIONS}
        flags |= {name: [value for text in flags[name] or [] for value in listed(text) or []] for name in LIST_OPTIONS}
        command(options=ReadOptions(**flags), **given)

    parameters = [
        parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "options"
    ]
    for name, about in OPTIONS.items():
        several = name in LIST_OPTIONS
        words = [about["help"], "Separate several by commas." if several else " or ".join(about["choices"])]
        flag = Option(help=" ".join(words), rich_help_panel="How to read your own data")
        annotation: Any = Annotated[list[str] | None, flag] if several else Annotated[str | None, flag]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    vars(with_flags)["__signature__"] = inspect.Signature(parameters)
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def named_values(pairs: list[str] | None) -> dict[str, str]:
    values = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals or name.strip() in OWN_OPTIONS:
            raise InputError(f"--set takes a method's setting as NAME=VALUE, such as m=5; got '{pair}'.")
        values[name.strip().lower().replace("-", "_")] = value
    return values
