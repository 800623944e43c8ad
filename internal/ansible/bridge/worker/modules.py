"""Runs a module in a fork of the worker, which has module_utils imported already."""
from __future__ import annotations

import atexit
import json
import os
import re
import runpy
import shlex
import sys
import tempfile
import traceback
from typing import IO, Any, NoReturn

import ansible.module_utils
from ansible.module_utils import basic
from ansible.module_utils.json_utils import _filter_non_json_lines
from ansible.plugins import loader
from ansible.release import __version__

from .request import Request, Unavailable

NOT_MODULES = (".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".yaml", ".yml", ".ini", ".ps1")
USES_MODULE_UTILS = re.compile(rb"^\s*(from|import) +(ansible\.module_utils|ansible_collections\.|\.+module_utils)", re.M)
MAX_OUTPUT = 64 << 20


def find_own(request: Request, name: str) -> str | None:
    for library in request.dirs["library"]:
        for directory, below, files in os.walk(library, followlinks=True):
            below.sort()
            for file in sorted(files):
                stem, extension = os.path.splitext(file)
                if stem == name and extension not in NOT_MODULES and not file.endswith("~"):
                    return os.path.join(directory, file)
    return None


def find(request: Request, name: str) -> tuple[str, str | None]:
    """Return a module's file, and the package that its relative imports start from."""
    path = find_own(request, name.replace("ansible.legacy.", "", 1))
    if path:
        return path, None
    found = loader.module_loader.find_plugin_with_context(name, mod_type=".py")
    if not found.resolved:
        found = loader.module_loader.find_plugin_with_context(name)
    if not found.resolved:
        raise Unavailable(f"Ansible finds no module named '{name}'")
    path = str(found.plugin_resolved_path)
    _, inside, below = os.path.dirname(path).rpartition("/ansible_collections/")
    return path, (inside[1:] + below).replace("/", ".") if inside else "ansible.modules"


def run(request: Request, name: str, args: dict[str, Any]) -> dict[str, Any]:
    path, package = find(request, name)
    args = {
        **args,
        "_ansible_check_mode": request.check,
        "_ansible_diff": request.diff,
        "_ansible_module_name": name,
        # Without this a module sends its arguments, secrets and all, to syslog.
        "_ansible_no_log": True,
        "_ansible_remote_tmp": os.environ["ANSIBLE_REMOTE_TEMP"],
        "_ansible_version": __version__,
    }
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr, tempfile.NamedTemporaryFile() as given:
        sys.stdout.flush()
        sys.stderr.flush()
        pid = os.fork()
        if pid == 0:
            os.dup2(stdout.fileno(), 1)
            os.dup2(stderr.fileno(), 2)
            child(request, path, package, args, given)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return result_of(status, read_back(stdout), read_back(stderr))


def child(request: Request, path: str, package: str | None, args: dict[str, Any], given: IO[bytes]) -> NoReturn:
    status = 1
    try:
        # The pipes to reeve become /dev/null, so that no file of the module's gets their numbers.
        for descriptor in (3, 4, 5):
            os.dup2(0, descriptor, inheritable=False)
        atexit._clear()
        with open(path, "rb") as file:
            source = file.read()
        if USES_MODULE_UTILS.search(source):
            run_python(request, path, package, args)
        else:
            run_program(path, source, args, given)
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def run_python(request: Request, path: str, package: str | None, args: dict[str, Any]) -> None:
    ansible.module_utils.__path__[:0] = request.dirs["module_utils"]
    sys.path[:0] = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry and entry not in sys.path]
    basic._ANSIBLE_ARGS = json.dumps({"ANSIBLE_MODULE_ARGS": args}, default=plain).encode()
    basic._ANSIBLE_PROFILE = "legacy"
    sys.argv = [path]
    if package:
        runpy.run_module(package + "." + os.path.splitext(os.path.basename(path))[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(path, run_name="__main__")


def run_program(path: str, source: bytes, args: dict[str, Any], given: IO[bytes]) -> NoReturn:
    """Run a module that takes its arguments from a file: JSON if it is binary or says WANT_JSON, else key=value."""
    binary = b"\0" in source[:1024]
    if binary or b"WANT_JSON" in source:
        text = json.dumps(args, default=plain)
    else:
        text = " ".join(f"{key}={shlex.quote(str(value))}" for key, value in args.items())
    given.write(text.encode("utf-8", "surrogateescape"))
    given.flush()
    first = os.fsdecode(source.partition(b"\n")[0])
    interpreter = shlex.split(first[2:]) if first.startswith("#!") else []
    if not binary and (not interpreter or "python" in first):
        interpreter = [sys.executable]
    command = [*interpreter, path, given.name]
    os.execvp(command[0], command)


def plain(value: Any) -> object:
    """Stand in for a value that JSON has no word for."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    return value.isoformat() if hasattr(value, "isoformat") else list(value)


def read_back(file: IO[bytes]) -> str:
    file.seek(0)
    data = file.read(MAX_OUTPUT + 1)
    if len(data) > MAX_OUTPUT:
        raise ValueError(f"the module wrote more than the limit of {MAX_OUTPUT >> 20} MiB")
    return data.decode("utf-8", "surrogateescape")


def result_of(status: int, stdout: str, stderr: str) -> dict[str, Any]:
    try:
        result = json.loads(_filter_non_json_lines(stdout, objects_only=True)[0])
    except ValueError:
        reason = stderr.strip().rpartition("\n")[2] or f"it printed no JSON, and its exit status was {status}"
        return {"failed": True, "msg": "MODULE FAILURE: " + reason, "rc": status, "module_stdout": stdout, "module_stderr": stderr}
    for stream in ("stdout", "stderr"):
        if isinstance(result.get(stream), str):
            result.setdefault(stream + "_lines", result[stream].splitlines())
    return dict(result)
