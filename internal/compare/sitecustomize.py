"""Has Ansible ask `reeve compare` before it makes a request or starts a program.

Python imports this file as it starts, in the controller and in every module.
Each hook is put in place once the code that it wraps has been imported.
"""

from __future__ import annotations

import base64
import builtins
import io
import json
import os
import shlex
import socket
import sys
from typing import Any, Callable

Hook = Callable[..., Any]
SOCKET = os.environ["REEVE_STUBS"]
pending: list[tuple[str, str, str, Hook]] = []


def ask(**question: Any) -> Any:
    """Return a stub's reply, or None if the call is to be made."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(SOCKET)
        server.sendall(json.dumps(question).encode())
        with server.makefile("rb") as stream:
            answer = json.load(stream)
    if "Error" in answer:
        raise OSError(answer["Error"])
    return answer.get("Response") or answer.get("Reply")


def wraps(module: str, owner: str, name: str) -> Callable[[Hook], Hook]:
    """Call the hook, with the original first, in place of module.owner.name."""

    def note(hook: Hook) -> Hook:
        pending.append((module, owner, name, hook))
        return hook

    return note


def called_from(*endings: str) -> bool:
    """Report whether the hook's caller is one of Ansible's files."""
    return sys._getframe(3).f_code.co_filename.endswith(endings)


def text(word: Any) -> str:
    return os.fsdecode(word) if isinstance(word, bytes) else str(word)


def ask_http(method: str, url: str, body: Any) -> bytes | None:
    """Return a stub's response as a server would send it."""
    if body is not None and not isinstance(body, (str, bytes)):
        body = b""  # A stream can be read only once.
    data = body.encode() if isinstance(body, str) else body or b""
    response = ask(Method=method, URL=url, Body=base64.b64encode(data).decode())
    if response is None:
        return None
    import http.client

    status = response["Status"]
    content: bytes = response["Body"].encode()
    lines = [f"HTTP/1.1 {status} {http.client.responses.get(status, '')}", f"Content-Length: {len(content)}"]
    lines += [f"{name}: {item}" for name, items in response["Header"].items() for item in items]
    return "\r\n".join([*lines, "", ""]).encode() + content


def parse_http(raw: bytes, method: str) -> Any:
    import http.client
    import types

    connection: Any = types.SimpleNamespace(makefile=lambda *_: io.BytesIO(raw))
    response = http.client.HTTPResponse(connection, method=method)
    response.begin()
    return response


@wraps("urllib.request", "AbstractHTTPHandler", "do_open")
def urllib_open(real: Hook, self: Any, http_class: Any, request: Any, **options: Any) -> Any:
    raw = ask_http(request.get_method(), request.full_url, request.data)
    if raw is None:
        return real(self, http_class, request, **options)
    response = parse_http(raw, request.get_method())
    response.url, response.msg = request.full_url, response.reason
    return response


@wraps("requests.adapters", "HTTPAdapter", "send")
def requests_send(real: Hook, self: Any, request: Any, *args: Any, **options: Any) -> Any:
    raw = ask_http(request.method, request.url, request.body)
    if raw is None:
        return real(self, request, *args, **options)
    parsed = parse_http(raw, request.method)
    response = sys.modules["urllib3"].HTTPResponse(
        io.BytesIO(parsed.read()), parsed.getheaders(), parsed.status, reason=parsed.reason, preload_content=False
    )
    return self.build_response(request, response)


@wraps("socket", "", "create_connection")
def connect(real: Hook, address: Any, *args: Any, **options: Any) -> Any:
    reply = called_from("/wait_for.py") and ask(Method="CONNECT", URL=f"tcp://{address[0]}:{address[1]}")
    if not reply:
        return real(address, *args, **options)
    if reply["Status"] >= 400:
        raise ConnectionRefusedError("a stub refuses the connection")
    client, server = socket.socketpair()
    with server:
        server.sendall(reply["Body"].encode())
    return client


@wraps("ansible.module_utils.basic", "AnsibleModule", "run_command")
def run_command(real: Hook, self: Any, args: Any, *rest: Any, **options: Any) -> Any:
    reply = None
    if called_from("/modules/command.py") or self.params.get("validate"):
        argv = [text(word) for word in args] if isinstance(args, list) else None
        if options.get("use_unsafe_shell"):
            argv = [options.get("executable") or "/bin/sh", "-c", " ".join(argv) if argv else text(args)]
        reply = ask(Argv=argv or shlex.split(text(args)))
    if reply is None:
        return real(self, args, *rest, **options)
    if options.get("encoding", "utf-8") is None:
        return reply["Code"], reply["Stdout"].encode(), reply["Stderr"].encode()
    return reply["Code"], reply["Stdout"], reply["Stderr"]


@wraps("subprocess", "Popen", "__init__")
def start_process(real: Hook, self: Any, args: Any, *rest: Any, **options: Any) -> Any:
    reply = called_from("/lookup/pipe.py", "/lookup/lines.py") and ask(Argv=["/bin/sh", "-c", text(args)])
    if reply:
        args = f"printf %s {shlex.quote(reply['Stdout'])}; exit {reply['Code']}"
    return real(self, args, *rest, **options)


@wraps("ansible.plugins.action", "ActionBase", "_low_level_execute_command")
def run_script(real: Hook, self: Any, cmd: Any, *rest: Any, **options: Any) -> Any:
    reply = called_from("/action/script.py") and ask(Argv=["/bin/sh", "-c", text(cmd).strip()])
    if not reply:
        return real(self, cmd, *rest, **options)
    result = {"rc": reply["Code"]}
    for stream in ("Stdout", "Stderr"):
        result[stream.lower()], result[stream.lower() + "_lines"] = reply[stream], reply[stream].splitlines()
    return result


def plugin_result(reply: Any) -> Any:
    if reply["Code"] != 0:
        raise OSError(reply["Stderr"])
    return json.loads(reply["Stdout"] or "{}")


@wraps("ansible.plugins.action", "ActionBase", "_execute_module")
def run_module(real: Hook, self: Any, *rest: Any, **options: Any) -> Any:
    reply = ask(Module=self._task.resolved_action or self._task.action)
    return real(self, *rest, **options) if reply is None else plugin_result(reply)


@wraps("ansible.plugins.loader", "PluginLoader", "get")
def find_lookup(real: Hook, self: Any, name: str, *rest: Any, **options: Any) -> Any:
    plugin = real(self, name, *rest, **options)
    if self.subdir == "lookup_plugins" and plugin is not None and not isinstance(plugin, type):
        run = plugin.run

        def stubbed(*args: Any, **keywords: Any) -> Any:
            reply = ask(Lookup=getattr(plugin, "ansible_name", name))
            return run(*args, **keywords) if reply is None else plugin_result(reply)

        plugin.run = stubbed
    return plugin


def install(owner: Any, name: str, hook: Hook) -> None:
    real = getattr(owner, name)
    setattr(owner, name, lambda *args, **options: hook(real, *args, **options))


def install_pending() -> None:
    for entry in list(pending):
        module, owner, name, hook = entry
        found = sys.modules.get(module)
        found = getattr(found, owner, None) if owner else found
        if hasattr(found, name) and found is not None and entry in pending:
            pending.remove(entry)
            install(found, name, hook)


def import_and_hook(real: Hook, *args: Any, **options: Any) -> Any:
    module = real(*args, **options)
    install_pending()
    return module


install(builtins, "__import__", import_and_hook)
