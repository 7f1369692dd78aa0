"""The `mlir-dg` command. Each command imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from mlir_core import store
from mlir_core.errors import InputError

cli = typer.Typer(help="Explore and teach domain generalization.", no_args_is_help=True, add_completion=False)
cache = typer.Typer(help="List the cache's sizes, or prune it.")
cli.add_typer(cache, name="cache")

Data = Annotated[str, Option(help="A built-in or public set's name, or a folder, .zip, .npz or table.")]
Out = Annotated[Path, Option(help="The CSV file to write.")]
Backbone = Annotated[str, Option(help="For images: resnet18, resnet50, dinov2-small, or any Hugging Face name.")]
Targets = Annotated[str | None, Option(help="Held-out domains, separated by commas. Default: each in turn.")]
Methods = Annotated[str, Option(help="Methods, separated by commas, or 'all'. See: mlir-dg methods.")]
Steps = Annotated[int | None, Option(help="Training steps. Default: 400; 500 when fine-tuning.")]
Device = Annotated[str | None, Option(help="cpu or cuda. Default: cuda if there is one.")]
Finetune = Annotated[bool, Option("--finetune", help="Train the whole backbone.")]
Column = Annotated[str | None, Option(help="For a table: this column's name.")]
Ignore = Annotated[str | None, Option(help="For a table: columns to leave out, separated by commas.")]
Preset = Annotated[str, Option(help="Defaults and search space: recipe, paper or paper-domainnet.")]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address, to train on a cluster.")]
Settings = Annotated[list[str] | None, Option("--set", help="Any other setting, as NAME=VALUE. Can be repeated.")]


def _list(text: str | None) -> list[str] | None:
    return None if text is None else [part.strip() for part in text.split(",") if part.strip()]


def _settings(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair or pair.partition("=")[0].strip() in (
            "seeds",
            "target",
            "method",
            "device",
            "preset",
            "data",
        ):
            raise InputError(f"--set takes a method's setting as NAME=VALUE, such as m=5; got '{pair}'.")
    return {name.strip().lower().replace("-", "_"): value for name, _, value in (p.partition("=") for p in pairs or [])}


def _open(
    origin: Any, out: Path, method: str, device: str | None, scheduler: str | None
) -> tuple[Any, list[str] | None]:
    """Check what can be checked before any long work; then open the data and show its notes."""
    from mlir_core import experiments, methods, planning

    if out.is_dir() or out.absolute() == origin.path:
        raise InputError(f"--out {out} is {'a folder' if out.is_dir() else 'the data itself'}. Name another file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()
    names = None if method.lower() == "all" else planning.methods_of(_list(method))
    opened = experiments.Opened(origin, device, scheduler)
    for note in opened.card.notes:
        print(f"Note: {note}", file=sys.stderr)
    return opened.source, names or methods.available(opened.card)


def _write(out: Path, table: Any) -> None:
    from mlir_core.exports import to_csv

    with store.atomically(out) as scratch:
        scratch.write_text(to_csv(table), encoding="utf-8")
    print(f"Wrote {len(table):,} rows to {out}.", file=sys.stderr)


@cli.command()
def app(
    classroom: Annotated[bool, Option("--classroom", help="No server paths, no deleting, capped requests.")] = False,
    port: Annotated[int | None, Option(help="Default: 8501, or the next free one.")] = None,
    address: Annotated[str, Option(help="Where to listen. Anything but loopback needs --classroom.")] = "127.0.0.1",
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Start the dashboard."""
    if address not in ("127.0.0.1", "localhost", "::1") and not classroom:
        raise InputError("Beyond loopback, anyone who can connect could read this computer's files. Add --classroom.")
    from streamlit.web.cli import main as streamlit

    def flags(section: dict[str, Any], prefix: str = "") -> list[str]:
        nested = (
            flags(v, f"{prefix}{k}.") if isinstance(v, dict) else [f"--{prefix}{k}={v}"] for k, v in section.items()
        )
        return [flag for part in nested for flag in part]

    config = tomllib.loads((store.BUNDLE / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    config["server"] |= (
        {"address": address} | ({"port": port} if port else {}) | ({} if browser else {"headless": True})
    )
    if classroom:
        os.environ["MLIR_CLASSROOM"] = "1"
        config["server"]["maxUploadSize"], config["client"]["showErrorDetails"] = 100, "none"
    streamlit(["run", str(store.BUNDLE / "app.py"), *flags(config)])


@cli.command()
def sweep(
    data: Data,
    out: Out,
    backbone: Backbone = "resnet50",
    target: Targets = None,
    method: Methods = "erm,invariance,bilevel",
    alpha: Annotated[str | None, Option(help="Values of α, separated by commas. Default: 1.")] = None,
    gamma: Annotated[str | None, Option(help="Values of γ, separated by commas. Default: 1.")] = None,
    seeds: Annotated[int, Option(help="Use seeds 0 to N − 1.")] = 3,
    steps: Steps = None,
    device: Device = None,
    finetune: Finetune = False,
    domain_column: Column = None,
    label_column: Column = None,
    ignore: Ignore = None,
    preset: Preset = "recipe",
    scheduler: Scheduler = None,
    settings: Settings = None,
) -> None:
    """Train every combination, and write a row for each run."""
    from mlir_core import experiments, loading

    grid: dict[str, Any] = {"alpha": _list(alpha), "gamma": _list(gamma), "steps": steps}
    grid |= {name: _list(values) for name, values in _settings(settings).items()}
    origin = loading.Origin(data, backbone, domain_column, label_column, _list(ignore) or [], finetune)
    source, names = _open(origin, out, method, device, scheduler)
    where: dict[str, Any] = {"device": device, "scheduler": scheduler}
    results = experiments.sweep(
        source, target=_list(target), method=names, seeds=seeds, preset=preset, announce=True, **where, **grid
    )
    _write(out, results.table)


@cli.command()
def benchmark(
    data: Data,
    out: Out,
    backbone: Backbone = "resnet50",
    target: Targets = None,
    method: Methods = "erm,invariance,bilevel",
    draws: Annotated[int, Option(help="Settings tried for each target; the first is the default.")] = 20,
    trials: Annotated[int, Option(help="Repeats, with new splits and draws.")] = 3,
    selection: Annotated[str, Option(help="source, leave-one-out or oracle.")] = "source",
    steps: Steps = None,
    device: Device = None,
    finetune: Finetune = False,
    domain_column: Column = None,
    label_column: Column = None,
    ignore: Ignore = None,
    preset: Preset = "recipe",
    scheduler: Scheduler = None,
    settings: Settings = None,
) -> None:
    """Run DomainBed's random search. Print the summary, and write a row for each method, target and trial."""
    from mlir_core import experiments, loading

    options: dict[str, Any] = {
        "steps": steps,
        **_settings(settings),
        "draws": draws,
        "trials": trials,
        "preset": preset,
    }
    origin = loading.Origin(data, backbone, domain_column, label_column, _list(ignore) or [], finetune)
    source, names = _open(origin, out, method, device, scheduler)
    options |= {"target": _list(target), "selection": selection, "device": device, "scheduler": scheduler}
    result = experiments.benchmark(source, method=names, **options)
    _write(out, result.table)
    print(result)


@cli.command()
def inspect(data: Data, domain_column: Column = None, label_column: Column = None, ignore: Ignore = None) -> None:
    """Show what would be read from some data, without training."""
    import pandas as pd

    from mlir_core import loading
    from mlir_core.data import catalog

    origin = loading.Origin(data, domain_column=domain_column, label_column=label_column, ignore=_list(ignore) or [])
    card = loading.preview(origin).card
    remarks = filter(None, [*card.notes, catalog.credit(origin.name)])
    print(pd.DataFrame(card.counts, card.domain_names, card.class_names), *remarks, sep="\n")


@cli.command("methods")
def list_methods(name: Annotated[str | None, Argument(help="Show this method's settings.")] = None) -> None:
    """List the methods, or one method's settings."""
    from mlir_core import methods

    for method in map(methods.get, [name] if name else methods.available()):
        print(f"{method.name:20} {method.reference}")
        for item in fields(method.Settings) if name else []:
            searched = " (searched)" if item.metadata.get("search") else ""
            print(f"  {item.name:20} {item.default!s:7} {item.metadata.get('help', '')}{searched}")


@cli.command()
def download(
    name: Annotated[str, Argument(help="pacs, officehome, terraincognita, domainnet or abide.")],
    yes: Annotated[bool, Option("--yes", help="Accept ABIDE's terms without being asked.")] = False,
    mirror: Annotated[str | None, Option(help="Another host with the same paths.")] = None,
    any_count: Annotated[bool, Option("--any-count", help="Keep the data even if its counts are unexpected.")] = False,
) -> None:
    """Fetch a public data set. An interrupted download resumes."""
    from mlir_core.data import downloads

    known = downloads.find(name)
    print(f"{known.title}: {known.credit}.\n{known.terms}", file=sys.stderr)
    if known.name == "abide" and not yes:
        typer.confirm("Do you accept these terms?", abort=True, err=True)
    print(f"{known.title} is in {downloads.download(name, mirror, any_count)}. Use it with --data {known.name}.")


@cli.command()
def notebooks(folder: Annotated[Path, Argument(help="Where to put them.")] = Path("mlir-dg-course")) -> None:
    """Copy the course's notebooks into a folder. Files that are already there are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in sorted((store.BUNDLE / "notebooks").glob("*.ipynb")):
        kept = (folder / file.name).exists()
        print(f"Kept {folder / file.name}" if kept else f"Wrote {shutil.copyfile(file, folder / file.name)}")


@cli.command()
def speed(
    data: Data = "moons",
    backbone: Backbone = "resnet50",
    runs: Annotated[int, Option(min=1, help="Bilevel runs to time.")] = 100,
    device: Device = None,
) -> None:
    """Time the engine beside an ordinary PyTorch loop. `--data large` generates a set of DomainNet's shape."""
    from mlir_core.speed.timing import report

    report(data, backbone, runs, device)


@cli.command()
def gallery(
    part: Annotated[list[str] | None, Argument(help="The tables to rebuild. Default: all.")] = None,
    device: Device = None,
) -> None:
    """Rebuild the precomputed results. The PACS and ABIDE tables need those data."""
    from mlir_core.gallery import rebuild

    rebuild(part, device)


@cache.callback(invoke_without_command=True)
def cache_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        cache_list()


@cache.command("list")
def cache_list() -> None:
    """Show the size of each part."""
    from mlir_core.housekeeping import sizes

    print(store.folder(), sizes().to_string(index=False), sep="\n")


@cache.command()
def prune(
    part: Annotated[list[str] | None, Argument(help="runs, weights, features, uploads. Default: weights.")] = None,
    older_than: Annotated[float, Option(min=0, help="Only what is at least this many days old.")] = 0,
) -> None:
    """Delete parts of the cache. The gallery and downloaded data sets stay."""
    from mlir_core import housekeeping

    print(f"Freed {housekeeping.prune(part or ['weights'], older_than) / 1e6:,.1f} MB.")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="replace")  # a Windows pipe may have no α
    try:
        cli(prog_name="mlir-dg")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
