"""What reeve asks for, and the variables of the task that asks."""
from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, MutableMapping
from typing import Any, Callable, Dict

from ansible.errors import AnsibleError

from . import wire

Message = Dict[str, Any]
Ask = Callable[[Message], Message]


class Unavailable(Exception):
    """The plugin cannot be found or imported, which is no failure of its own."""


class Variables(MutableMapping):  # type: ignore[type-arg]
    """The task's variables, each fetched when it is first read. What a plugin sets stays in its copy."""

    def __init__(self, ask: Ask, known: dict[str, Any] | None = None) -> None:
        self._ask = ask
        self._known = dict(known or {})

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            reply = self._ask({"ask": "variable", "name": str(name)})
            if "error" in reply:
                raise AnsibleError(wire.decode(reply["error"]))
            self._known[name] = wire.decode(reply["value"]) if "value" in reply else KeyError
        if self._known[name] is KeyError:
            raise KeyError(name)
        return self._known[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._known[name] = value

    def __delitem__(self, name: str) -> None:
        self._known[name] = KeyError

    def __iter__(self) -> Iterator[str]:
        names = dict.fromkeys([*wire.decode(self._ask({"ask": "names"})["value"]), *self._known])
        return iter([name for name in names if self._known.get(name) is not KeyError])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def copy(self) -> Variables:
        return Variables(self._ask, self._known)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Variables:
        return self.copy()


class Request:
    """One call of a plugin."""

    def __init__(self, message: Message, ask: Ask) -> None:
        self.kind: str = message["kind"]
        self.name: str = message["name"]
        self.file: str | None = message.get("file")
        self.playbook_dir: str = message.get("playbook_dir", ".")
        self.dirs: dict[str, list[str]] = message["dirs"]
        self.args: list[Any] = list(wire.decode(message.get("args", ())))
        self.kwargs: dict[str, Any] = wire.decode(message["kwargs"])
        self.environment: list[str] = wire.decode(message.get("environment")) or []
        self.check: bool = message.get("check", False)
        self.diff: bool = message.get("diff", False)
        self.variables = Variables(ask)

    @contextlib.contextmanager
    def surroundings(self) -> Iterator[None]:
        """Give the process the call's environment and working directory for a while."""
        environment, directory = dict(os.environ), os.getcwd()
        try:
            os.environ.update(entry.partition("=")[::2] for entry in self.environment if entry.find("=") > 0)
            with contextlib.suppress(OSError):
                if self.kind == "module":
                    os.chdir(self.variables["playbook_dir"])
            yield
        finally:
            os.chdir(directory)
            for name in set(os.environ) - set(environment):
                del os.environ[name]
            os.environ.update(environment)
