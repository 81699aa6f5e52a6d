"""Keeps names importable from the paths that they have left."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class OldPaths(MetaPathFinder):
    def __init__(self, modules: Mapping[str, str], names: Mapping[str, str]) -> None:
        self.modules, self.names = modules, names
        self.old_modules = {*modules, *(name.rpartition(".")[0] for name in names)}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self.old_modules:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = SourceLoader(name, spec.origin) if spec.origin else EmptyLoader()
        spec.loader_state = self
        return spec

    def new_path(self, module: ModuleType, name: str) -> str | None:
        old = f"{module.__name__}.{name}"
        if old in self.names:
            return self.names[old]
        if name.startswith("_") or module.__name__ not in self.modules:
            return None
        # `from package import submodule` asks the package for it first.
        is_submodule = "__path__" in vars(module) and find_spec(old)
        return None if is_submodule else f"{self.modules[module.__name__]}.{name}"


class OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        spec: Any = vars(self)["__spec__"]
        new_path = spec and spec.loader_state.new_path(self, name)
        if not new_path:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = new_path.rpartition(".")
        found = getattr(import_module(module), new_name)
        warnings.warn(f"{self.__name__}.{name} has moved to {new_path}.", DeprecationWarning, stacklevel=2)
        return found


class SourceLoader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return OldModule(spec.name)


class EmptyLoader(Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """The module is gone, so there is no code to run."""


def keep_old_paths(modules: Mapping[str, str], names: Mapping[str, str]) -> None:
    sys.meta_path.insert(0, OldPaths(modules, names))
