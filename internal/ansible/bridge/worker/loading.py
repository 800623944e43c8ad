"""Finds and imports plugins.

The project's own are imported by path, not by Ansible's loaders: those keep
one plugin for a name, and two roles may each have their own.
"""
from __future__ import annotations

import functools
import glob
import os
import sys
import types
from typing import Any, Callable

from ansible import constants
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader
from ansible.template import Templar
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.plugin_docs import get_docstring

from .request import Request, Unavailable


@functools.lru_cache(maxsize=None)
def compile_file(path: str) -> types.CodeType:
    with open(path, "rb") as source:
        return compile(source.read(), path, "exec", dont_inherit=True)


def forget_own_plugins() -> None:
    """Have the project's plugins imported afresh, so that their globals do not reach another run."""
    import_file.cache_clear()
    functions_of.cache_clear()


@functools.lru_cache(maxsize=None)
def import_file(kind: str, path: str) -> types.ModuleType:
    module = types.ModuleType(f"ansible.plugins.{kind}.reeve_{abs(hash(path))}")
    module.__file__, module.__package__ = path, f"ansible.plugins.{kind}"
    sys.modules[module.__name__] = module
    try:
        exec(compile_file(path), vars(module))
    except Exception as error:
        raise Unavailable(f"{type(error).__name__}: {error}") from error
    return module


@functools.lru_cache(maxsize=None)
def functions_of(kind: str, path: str) -> dict[str, Callable[..., object]]:
    table = getattr(import_file(kind, path), kind.title() + "Module", None)
    return dict(getattr(table(), kind + "s")()) if table else {}


@functools.lru_cache(maxsize=None)
def use_playbook(directory: str) -> None:
    """Make the collections beside a playbook importable."""
    if os.path.isdir(os.path.join(directory, "collections")):
        known = [os.path.dirname(path) for path in AnsibleCollectionConfig.playbook_paths]
        AnsibleCollectionConfig.playbook_paths = [*known, directory]


def find_function(request: Request) -> Callable[..., object]:
    kind, name = request.kind, request.name
    if request.file and name in functions_of(kind, request.file):
        return functions_of(kind, request.file)[name]
    if "." not in name:
        for directory in request.dirs[kind + "_plugins"]:
            for path in sorted(glob.glob(os.path.join(glob.escape(directory), "*.py"))):
                try:
                    return functions_of(kind, path)[name]
                except (KeyError, Unavailable):
                    continue
    return installed_function(kind, name)


@functools.lru_cache(maxsize=None)
def installed_function(kind: str, name: str) -> Callable[..., object]:
    plugin = getattr(loader, kind + "_loader").get(name)
    if plugin is None:
        raise Unavailable(f"Ansible finds no {kind} named '{name}'")
    function: Callable[..., object] = plugin.j2_function
    return function


@functools.lru_cache(maxsize=None)
def documented_options(path: str) -> dict[str, Any]:
    if not getattr(import_file("lookup", path), "DOCUMENTATION", None):
        return {}
    return (get_docstring(path, loader.fragment_loader)[0] or {}).get("options") or {}


def find_lookup(request: Request, templar: Any) -> Any:
    if request.file is None:
        plugin = loader.lookup_loader.get(request.name, loader=templar._loader, templar=templar)
        if plugin is None:
            raise Unavailable(f"Ansible finds no lookup named '{request.name}'")
        return plugin
    plugin_class = import_file("lookup", request.file).LookupModule
    plugin_class._load_name = plugin_class.ansible_name = request.name
    plugin_class._original_path = request.file
    constants.config.initialize_plugin_configuration_definitions("lookup", request.name, documented_options(request.file))
    return plugin_class(loader=templar._loader, templar=templar)


def new_templar(request: Request) -> Any:
    """Return Ansible's templating over the task's variables and the project's plugins."""
    for kind in ("filter", "test", "lookup"):
        for directory in request.dirs[kind + "_plugins"]:
            getattr(loader, kind + "_loader").add_directory(directory)
    files = DataLoader()
    files.set_basedir(request.playbook_dir)
    return Templar(loader=files, variables=request.variables)
