"""The files that a user's folder holds."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlir_core import store

MAX_RECORD = 5_000_000  # bytes


def visible(path: Path) -> bool:
    """False for what operating systems and open spreadsheets leave in folders and archives."""
    return not any(
        part.startswith((".", "~$")) or part.lower() in ("__macosx", "thumbs.db", "desktop.ini") for part in path.parts
    )


def is_upload(path: Path) -> bool:
    """Whether it was uploaded, or came out of a zip. Such data may not reach outside their own folder."""
    return any(path.is_relative_to(store.folder() / kind) for kind in ("uploads", "unpacked"))


def content_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def record_file(file: Path) -> Path:
    return file.with_name(f"{file.name}.json")


def read_record(file: Path) -> dict[str, Any]:
    """What mlir-dg wrote beside a table. It is empty if the file is anything else."""
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        record = json.loads(file.read_bytes()) if file.stat().st_size < MAX_RECORD else {}
        if record.get("written_by") == "mlir-dg":
            return record
        if record.get("command", "").startswith("mlir-dg ") and "code" in record:  # as earlier releases wrote it
            return record
    return {}


def is_result(file: Path) -> bool:
    """Whether it is the output of a sweep, a benchmark or a prediction, and so not data."""
    return "command" in read_record(record_file(file))


def files(root: Path) -> list[Path]:
    """Every visible file below the folder. Links are followed, unless they lead in a circle or this is an upload."""
    paths = []
    follow = not is_upload(root)

    def visit(folder: Path, above: frozenset[Path]) -> None:
        if (real := folder.resolve()) in above:
            return
        for entry in os.scandir(folder):
            if visible(Path(entry.name)) and (follow or not entry.is_symlink()):
                if entry.is_dir():
                    visit(Path(entry.path), above | {real})
                else:
                    paths.append(Path(entry.path))

    visit(root, frozenset())
    return sorted(paths)


def lies_in(root: Path, path: str) -> bool:
    return (root / path).resolve().is_relative_to(root.resolve())
