"""The course: its notebooks, checks and homework; the lessons, the glossary and published figures."""

from mlir_core.teaching import homework
from mlir_core.teaching.checks import solved, verify
from mlir_core.teaching.exercises import heart_table, workbench

__all__ = ["heart_table", "homework", "solved", "verify", "workbench"]
