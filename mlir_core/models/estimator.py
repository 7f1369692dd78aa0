"""Any method as a scikit-learn classifier and transformer."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from mlir_core import devices, methods, progress
from mlir_core.data import column_checks, encoding, notes, preprocessing, row_checks, tables
from mlir_core.data.assembly import assemble
from mlir_core.data.domains import Domains
from mlir_core.data.names import index_names
from mlir_core.errors import InputError
from mlir_core.experiments import arguments
from mlir_core.methods import Method
from mlir_core.methods.references import Reference
from mlir_core.models.trained import ReferenceModel, TrainedModel
from mlir_core.training import head
from mlir_core.training.batches import Sources
from mlir_core.training.engine import Trainer, check_runs_are_independent
from mlir_core.training.fitting import Probabilities


class DomainGeneralizer(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Trains on all the rows it is given, every domain being a source.

    X is an array, in which NaN is a missing value, or a DataFrame, which may have text columns. `by_column`
    standardises each column on its own; turn it off for a backbone's features. `settings` holds any others.
    """

    def __init__(
        self,
        method: str = "bilevel",
        *,
        alpha: float = 1.0,
        gamma: float = 1.0,
        steps: int = 400,
        by_column: bool = True,
        settings: dict[str, Any] | None = None,
        device: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.gamma = gamma
        self.steps = steps
        self.by_column = by_column
        self.settings = settings
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, domains: Any = None, groups: Any = None) -> Self:
        """`groups` gives each row's subject, or names X's column of them, which is then no feature."""
        if domains is None:
            raise InputError("fit needs each row's domain: fit(X, y, domains=d), or in a Pipeline, step__domains=d.")
        y = column_or_1d(y)
        domains = column_or_1d(domains)
        if pd.isna(y).any() or pd.isna(domains).any():
            raise InputError("Every row needs a label and a domain, but some are missing.")
        check_classification_targets(y)
        data = _examined(X, y, domains, groups)
        notes.warn(data.card)
        self.classes_, labels = np.unique(y, return_inverse=True)
        x = data.features
        schema = data.schema
        chosen = {"alpha": self.alpha, "gamma": self.gamma, "steps": self.steps, **(self.settings or {})}
        card = data.card if self.by_column else replace(data.card, kind="features")
        arguments.check_settings(card, [self.method], {name: [value] for name, value in chosen.items()})
        method = methods.get(self.method)
        settings = methods.resolve(method, card, chosen)
        state = preprocessing.fit(x, np.arange(len(x)), self.by_column, labels, schema)
        inputs = preprocessing.apply(state, x)
        seed = int(np.random.default_rng().integers(2**31)) if self.random_state is None else int(self.random_state)
        sources = Sources(inputs, labels, data.domains)
        if issubclass(method, Reference):
            fitted = Probabilities(method, sources, settings, seed).classifier
            self.model_: TrainedModel = ReferenceModel({}, state, self.classes_, x.shape[1], schema, classifier=fitted)
        else:
            weights = self._train(method, sources, settings, seed)
            self.model_ = TrainedModel(weights, state, self.classes_, x.shape[1], schema)
        self.n_features_in_ = np.shape(X)[1]
        self._n_features_out = settings.get("width", len(self.classes_))
        return self

    def _train(self, method: type[Method], sources: Sources, settings: dict[str, Any], seed: int) -> dict[str, Any]:
        embedding = head.Embedding(sources.rows, settings)  # type: ignore[arg-type]
        check_runs_are_independent(method, embedding, sources, settings)
        trainer = Trainer(method, embedding, [sources], [settings], [seed], devices.pick(self.device))
        progress.tell([method.caveat(len(sources.counts))])
        weights = {name: value.cpu().numpy() for name, value in trainer.train().items()}
        if trainer.diverged()[0]:
            raise InputError("Training diverged. Lower alpha, gamma or the learning rate.")
        return weights

    def _fitted(self) -> TrainedModel:
        check_is_fitted(self, "model_")
        return self.model_

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted().predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._fitted().predict_proba(X)

    def transform(self, X: Any) -> np.ndarray:
        """The embedding of each row."""
        return self._fitted().transform(X)

    def save(self, file: str | Path) -> None:
        """Write the model with its preprocessing. `mlir.load_model` opens it."""
        self._fitted().save(file)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _examined(X: Any, y: np.ndarray, domains: np.ndarray, groups: Any) -> Domains:
    """The rows, through the checks that a file would get."""
    named = isinstance(X, pd.DataFrame)
    frame = tables.from_frame("X", X.reset_index(drop=True)) if named else pd.DataFrame(_numbers(X)).rename(columns=str)
    if isinstance(groups, str):
        key = tables.column(frame, groups, "X")
        groups = frame[key]
        frame = frame.drop(columns=key)
    columns = encoding.learn(frame, "X")
    details: dict[str, Any] = {"schema": columns.schema} if named else {}
    details["groups"] = None if groups is None else tables.text(pd.Series(groups)).to_numpy(str)
    classes, labels = np.unique(y, return_inverse=True)
    names = classes.astype(str)
    distinct = len(index_names(names)[1]) == len(names) and not {"", "nan"} & set(names)
    labels = names[labels] if distinct else labels  # a caller's labels are never merged
    data = assemble("X", columns.features, labels, domains.astype(str), kind="table", min_domains=2, **details)
    data = data.noting(column_checks.warnings(columns, data.labels, data.domains, grouped=groups is not None))
    return row_checks.examined(data)


def _numbers(X: Any) -> np.ndarray:
    return check_array(X, dtype=float, ensure_all_finite="allow-nan")
