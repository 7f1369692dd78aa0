"""Commands that train."""

import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mlir_core import methods, progress
from mlir_core.cli.options import (
    Backbone,
    Data,
    Device,
    Finetune,
    Methods,
    Out,
    Overwrite,
    Preset,
    Scheduler,
    Settings,
    Steps,
    Targets,
    listed,
    named_values,
    with_read_options,
)
from mlir_core.data.domains import Card
from mlir_core.data.findings import Answer
from mlir_core.data.names import fold
from mlir_core.data.options import ReadOptions
from mlir_core.experiments import arguments, exports, outputs, predicting, records, running
from mlir_core.experiments.summary import Benchmark
from mlir_core.readers import backbones, loading
from mlir_core.results import IMBALANCE_METRICS, Results


@with_read_options
def sweep(
    options: ReadOptions,
    data: Data,
    out: Out,
    overwrite: Overwrite = False,
    backbone: Backbone = None,
    target: Targets = None,
    method: Methods = "erm,invariance,bilevel",
    alpha: Annotated[str | None, Option(help="Values of α, separated by commas. Default: 1.")] = None,
    gamma: Annotated[str | None, Option(help="Values of γ, separated by commas. Default: 1.")] = None,
    seeds: Annotated[int, Option(help="Use seeds 0 to N − 1.")] = 3,
    steps: Steps = None,
    device: Device = None,
    finetune: Finetune = False,
    preset: Preset = "recipe",
    scheduler: Scheduler = None,
    settings: Settings = None,
    fresh: Annotated[bool, Option("--fresh", help="Seeds that no other sweep has, to confirm a finding.")] = False,
    unweighted: Annotated[bool, Option("--unweighted", help="The probe counts rows equally, not classes.")] = False,
) -> None:
    """Train every combination, and write a row for each run."""
    grid: dict[str, Any] = {"alpha": listed(alpha), "gamma": listed(gamma), "steps": steps}
    grid |= {name: listed(values) for name, values in named_values(settings).items()}
    opened, names = _open(data, backbone, options, finetune, out, overwrite, method, device, scheduler)
    grid |= {"target": _targets(target, opened.card), "method": names, "seeds": seeds}
    how: dict[str, Any] = {"device": device, "scheduler": scheduler, "fresh": fresh, "weighted": not unweighted}
    results = running.sweep(opened.source, preset=preset, announce=True, **how, **grid)
    _write(out, results, overwrite)
    if results.runs[0].imbalance_metrics:
        cells = results.table.groupby(["method", *results.axes], sort=False, dropna=False)
        print(cells[["target_accuracy", *IMBALANCE_METRICS]].mean().round(3).to_string())


@with_read_options
def benchmark(
    options: ReadOptions,
    data: Data,
    out: Out,
    overwrite: Overwrite = False,
    backbone: Backbone = None,
    target: Targets = None,
    method: Methods = "erm,invariance,bilevel",
    draws: Annotated[int, Option(help="Settings tried for each target; the first is the default.")] = 20,
    trials: Annotated[int, Option(help="Repeats, with new splits and draws.")] = 3,
    selection: Annotated[str, Option(help="source, leave-one-out or oracle.")] = "source",
    steps: Steps = None,
    device: Device = None,
    finetune: Finetune = False,
    preset: Preset = "recipe",
    scheduler: Scheduler = None,
    settings: Settings = None,
) -> None:
    """Run DomainBed's random search. Print the summary, and write a row for each method, target and trial."""
    chosen: dict[str, Any] = {"steps": steps, **named_values(settings)}
    opened, names = _open(data, backbone, options, finetune, out, overwrite, method, device, scheduler)
    chosen |= {"draws": draws, "trials": trials, "preset": preset, "selection": selection}
    chosen |= {"target": _targets(target, opened.card), "method": names}
    result = running.benchmark(opened.source, device=device, scheduler=scheduler, **chosen)
    _write(out, result, overwrite)
    print(result)


@with_read_options
def predict(
    options: ReadOptions,
    data: Data,
    out: Out,
    overwrite: Overwrite = False,
    backbone: Backbone = None,
    target: Annotated[str | None, Option(help="The domains to predict. Default: those with no labels.")] = None,
    method: Annotated[str, Option(help="One method.")] = "bilevel",
    seed: Annotated[int, Option(min=0)] = 0,
    steps: Steps = None,
    device: Device = None,
    finetune: Finetune = False,
    settings: Settings = None,
) -> None:
    """Train on the other domains, and write each target row's prediction, probabilities and embedding."""
    chosen: dict[str, Any] = {"steps": steps, "seed": seed} | named_values(settings)
    opened, names = _open(data, backbone, options, finetune, out, overwrite, method, device, None)
    chosen |= {"target": _targets(target, opened.card), "method": names}
    predictions = predicting.predict(opened.source, device=device, **chosen)
    exports.write(predictions, records.of("predict", opened.origin, opened.card, chosen, []), out, overwrite)
    print(f"Wrote {out}.", file=sys.stderr)


def list_methods(name: Annotated[str | None, Argument(help="Show this method's settings.")] = None) -> None:
    """List the methods, or one method's settings."""
    for method in map(methods.get, [name] if name else methods.available()):
        print(f"{method.name:20} {method.reference}")
        for item in fields(method.Settings) if name else []:
            searched = " (searched)" if item.metadata.get("search") else ""
            print(f"  {item.name:20} {item.default!s:7} {item.metadata.get('help', '')}{searched}")


def _open(
    data: str,
    backbone: str | None,
    options: ReadOptions,
    finetune: bool,
    out: Path,
    overwrite: bool,
    method: str,
    device: str | None,
    scheduler: str | None,
) -> tuple[running.LazyData, list[str]]:
    """Check the output and the methods before any long work; then open the data and show what the checks found."""
    origin = loading.Origin(data, backbone or backbones.DEFAULT, options, finetune)
    loading.protect(origin)
    outputs.check(out.expanduser(), overwrite)
    names = None if method.lower() == "all" else arguments.methods_of(listed(method))
    opened = running.LazyData(origin, device, scheduler)
    loading.check_backbone(opened.card, backbone)
    progress.tell(finding.worded(Answer.as_flag) for finding in opened.card.findings if finding.kind != "answered")
    return opened, names or methods.networks(opened.card)


def _targets(text: str | None, card: Card) -> list[str] | None:
    """A domain whose name holds a comma, such as Paris, FR, needs no further quotes if it is the only one."""
    return [text] if text and fold(text) in map(fold, card.domain_names) else listed(text)


def _write(out: Path, result: Results | Benchmark, overwrite: bool) -> None:
    exports.save(result, out, overwrite)
    print(f"Wrote {out}, and how to make it again in {out.name}.json.", file=sys.stderr)
