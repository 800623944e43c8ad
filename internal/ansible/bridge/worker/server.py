"""Answers reeve's requests, one line of JSON each way."""
from __future__ import annotations

import json
import sys
import traceback
from typing import IO, Any

import jinja2
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.plugins.loader import init_plugin_loader
from ansible.utils.display import Display

from . import loading, wire
from .request import Message, Request, Unavailable
from .state import ProcessState


class Server:
    def __init__(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        self.requests, self.answers = requests, answers
        self.warnings: list[str] = []
        init_plugin_loader()
        Display().warning = self.warn
        sys.setrecursionlimit(4 * wire.MAX_DEPTH + 1000)
        # A __pycache__ in a role would look like an edit to `reeve dev`.
        sys.dont_write_bytecode = True
        self.at_start = ProcessState()

    def warn(self, msg: object, *_: object, **__: object) -> None:
        self.warnings.append(str(msg))

    def serve(self) -> None:
        self.ask({"ready": True})

    def ask(self, message: Message) -> Message:
        """Send a message and return its reply. Any request that comes first is served meanwhile."""
        while True:
            self.answers.write(json.dumps(message).encode() + b"\n")
            self.answers.flush()
            line = self.requests.readline()
            if not line:
                raise EOFError
            received: Message = json.loads(line)
            if "kind" not in received:
                return received
            message = self.answer(received)

    def answer(self, message: Message) -> Message:
        answer: Message
        try:
            if message["new_run"]:
                self.at_start.restore()
                loading.forget_own_plugins()
            answer = {"value": wire.encode(call(Request(message, self.ask)))}
        except (jinja2.UndefinedError, AnsibleUndefinedVariable) as error:
            answer = {"undefined": str(error)}
        except Unavailable as error:
            answer = {"unavailable": str(error)}
        except AnsibleError as error:
            answer = {"error": str(error), "class": type(error).__name__}
        except (Exception, SystemExit) as error:
            name, place = type(error).__name__, place_of(error)
            answer = {"error": f"{name}: {error}{place}", "class": name + place}
            answer["crash"] = not isinstance(error, (TypeError, ValueError))
        answer["warnings"], self.warnings = self.warnings, []
        return answer


def place_of(error: BaseException) -> str:
    """Name the last line of a real file that an exception passed."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    return f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""


def call(request: Request) -> object:
    loading.use_playbook(request.playbook_dir)
    if request.kind in ("filter", "test"):
        return call_function(request)
    with request.surroundings():
        if request.kind == "module":
            # Most operators bridge only filters, and need not hold this in memory.
            from . import actions

            return actions.run(request)
        found = loading.find_lookup(request, loading.new_templar(request)).run(request.args, request.variables, **request.kwargs)
        return list(found) if hasattr(found, "__next__") else found


def call_function(request: Request) -> object:
    function = loading.find_function(request)
    wanted = getattr(function, "jinja_pass_arg", None)
    if wanted is None:
        return function(*request.args, **request.kwargs)
    environment = loading.new_templar(request).environment
    context = environment.context_class(environment, request.variables, None, {})
    first: dict[str, Any] = {"context": context, "eval_context": context.eval_ctx, "environment": environment}
    return function(first[wanted.name], *request.args, **request.kwargs)
