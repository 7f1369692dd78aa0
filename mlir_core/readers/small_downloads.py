"""MNIST and the heart table, which are downloaded from their publishers at first use."""

from __future__ import annotations

import gzip
import hashlib
import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image

from mlir_core import store
from mlir_core.errors import InputError
from mlir_core.readers import catalog

HEART_HOST = "https://archive.ics.uci.edu"
HEART_PATH = "static/public/45/heart+disease.zip"
HEART_SHA256 = "b17cd273da9ce1caa4710fce80227ea454d4dbf9fcbc8e6a9121672751563adc"
HEART_HEADER = "hospital,age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,disease"
HOSPITALS = {"cleveland": "Cleveland", "hungarian": "Budapest", "switzerland": "Switzerland", "va": "Long Beach"}


def find(name: str) -> catalog.SmallSet | None:
    """By the name of a data set, such as colored-mnist, or of its source, such as mnist."""
    return next((known for key, known in catalog.SMALL.items() if name.lower() in (key, known.source)), None)


def file_of(name: str, mirror: str | None = None) -> Path:
    """The set's file. It is downloaded if it is not on this computer."""
    known = find(name)
    assert known
    file = known.file
    if file.is_file():
        return file
    parts = file.with_name(".download")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{parts}.lock"):
            if not file.is_file():
                content = {"heart": _heart, "mnist": _mnist}[known.source](parts, mirror and mirror.rstrip("/"))
                with store.atomically(file) as scratch:
                    scratch.write_bytes(content)
                shutil.rmtree(parts, ignore_errors=True)
    except (InputError, OSError) as error:
        raise InputError(
            f"This needs the rows of {name}, which are not on this computer and could not be downloaded. {error} "
            f"With a connection, run `mlir-dg download {known.source}`. Or copy {known.path} from a computer that has "
            "it into the folder that MLIR_DATA names (by default, datasets in the cache)."
        ) from error
    return file


def _fetch(urls: list[str], file: Path, algorithm: str, checksum: str) -> bytes:
    """From the first address that gives the right content."""
    from mlir_core.readers.downloads import fetch

    problem = ""
    for url in urls:
        try:
            content = fetch(url, file).read_bytes()
        except InputError as error:
            problem = str(error)
            continue
        if hashlib.new(algorithm, content, usedforsecurity=False).hexdigest() == checksum:
            return content
        file.unlink()
        problem = f"{url} sent a file with the wrong checksum."
    raise InputError(problem)


def _heart(parts: Path, mirror: str | None) -> bytes:
    """The four hospitals' tables joined, with a header and a yes/no label."""
    content = _fetch([f"{mirror or HEART_HOST}/{HEART_PATH}"], parts / "heart.zip", "sha256", HEART_SHA256)
    lines = [HEART_HEADER]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for key, hospital in HOSPITALS.items():
            for line in archive.read(f"processed.{key}.data").decode().split():
                measurements, _, severity = line.rpartition(",")
                lines.append(f"{hospital},{measurements},{'yes' if float(severity) else 'no'}")
    return "".join(f"{line}\n" for line in lines).encode()


def _mnist(parts: Path, mirror: str | None) -> bytes:
    """The training digits, halved to 14 × 14. torchvision knows the mirrors and the checksums."""
    from torchvision.datasets import MNIST

    hosts = [f"{mirror}/"] if mirror else MNIST.mirrors
    pixels, labels = (
        gzip.decompress(_fetch([host + name for host in hosts], parts / name, "md5", checksum))
        for name, checksum in MNIST.resources
        if name.startswith("train")
    )
    stacked = Image.fromarray(np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28))  # one digit above the next
    images = np.asarray(stacked.reduce(2)).reshape(-1, 14, 14)
    np.savez_compressed(content := io.BytesIO(), images=images, digits=np.frombuffer(labels, np.uint8, offset=8))
    return content.getvalue()
