"""Robust PCA and data diagnostics for tables of measurements.

Names load on first use, so that a command pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from robpca.version import __version__ as __version__

if TYPE_CHECKING:
    from robpca import datasets, plots
    from robpca._changes import Changes, changes
    from robpca._diagnose import Diagnosis, diagnose
    from robpca.cleaning.clean import clean
    from robpca.diagnosis.analysis import Analysis, find_outliers
    from robpca.diagnosis.findings import Finding
    from robpca.errors import ConvergenceWarning, InputError, MajorityWarning
    from robpca.estimators.imputer import KNNImputer
    from robpca.estimators.loading import load
    from robpca.estimators.monitor import Monitor
    from robpca.estimators.pca import PursuitPCA, RobustPCA, StandardPCA
    from robpca.estimators.streaming import StreamingPCA
    from robpca.gate.check import check, check_parts
    from robpca.gate.rules import Rules
    from robpca.io.read import read_table
    from robpca.io.table import Table
    from robpca.models.pursuit import low_rank_plus_sparse

_HOMES = {
    "models.pursuit": ["low_rank_plus_sparse"],
    "cleaning.clean": ["clean"],
    "diagnosis.analysis": ["Analysis", "find_outliers"],
    "_diagnose": ["Diagnosis", "diagnose"],
    "_changes": ["Changes", "changes"],
    "errors": ["ConvergenceWarning", "InputError", "MajorityWarning"],
    "estimators.imputer": ["KNNImputer"],
    "estimators.loading": ["load"],
    "estimators.monitor": ["Monitor"],
    "estimators.pca": ["PursuitPCA", "RobustPCA", "StandardPCA"],
    "estimators.streaming": ["StreamingPCA"],
    "diagnosis.findings": ["Finding"],
    "gate.check": ["check", "check_parts"],
    "gate.rules": ["Rules"],
    "io.read": ["read_table"],
    "io.table": ["Table"],
}

__all__ = [
    "Analysis",
    "Changes",
    "ConvergenceWarning",
    "Diagnosis",
    "Finding",
    "InputError",
    "KNNImputer",
    "MajorityWarning",
    "Monitor",
    "PursuitPCA",
    "RobustPCA",
    "Rules",
    "StandardPCA",
    "StreamingPCA",
    "Table",
    "changes",
    "check",
    "check_parts",
    "clean",
    "datasets",
    "diagnose",
    "find_outliers",
    "load",
    "low_rank_plus_sparse",
    "plots",
    "read_table",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'robpca' has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), None)
    return getattr(import_module(f"robpca.{home}"), name) if home else import_module(f"robpca.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
