"""The course: lessons, glossary, exercises, the paper's published figures, and the gallery's contents."""

from mlir_core.teaching.exercises import check, workbench

__all__ = ["check", "workbench"]
