"""Runs a task: its action plugin if it has one, and otherwise its module."""
from __future__ import annotations

import os
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleActionSkip
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader

from . import loading, modules
from .request import Request


def run(request: Request) -> dict[str, Any]:
    action_class = find(request)
    result = run_action(request, action_class) if action_class else modules.run(request, request.name, request.kwargs)
    return {key: value for key, value in result.items() if key != "invocation" and not key.startswith("_ansible_")}


def find(request: Request) -> Any:
    for directory in request.dirs["action_plugins"]:
        path = os.path.join(directory, request.name + ".py")
        if os.path.isfile(path):
            return loading.import_file("action", path).ActionModule
    if modules.find_own(request, request.name):
        return None
    routed = loader.module_loader.find_plugin_with_context(request.name).action_plugin
    return loader.action_loader.get(routed or request.name, class_only=True)


def run_action(request: Request, action_class: Any) -> dict[str, Any]:
    def execute_module(module_name: str | None = None, module_args: dict[str, Any] | None = None, *_: Any, **options: Any) -> Any:
        args = dict(task.args if module_args is None else module_args)
        if options.get("ignore_unknown_opts"):
            args["_ansible_ignore_unknown_opts"] = True
        return modules.run(request, module_name or request.name, args)

    def search_path() -> list[str]:
        return list(request.variables["ansible_search_path"])

    task, context, templar = Task(), PlayContext(), loading.new_templar(request)
    task.action, task.args, task.check_mode, task.diff = request.name, dict(request.kwargs), request.check, request.diff
    task.get_search_path = search_path
    context.check_mode, context.diff = request.check, request.diff
    connection = loader.connection_loader.get("local", context, os.devnull)
    connection._shell.set_options(direct={"remote_tmp": os.environ["ANSIBLE_REMOTE_TEMP"]})
    action = action_class(task, connection, context, templar._loader, templar, loader)
    action._execute_module = execute_module
    try:
        return dict(action.run(task_vars=request.variables) or {})
    except (AnsibleActionFail, AnsibleActionSkip) as end:
        return dict(end.result)
    finally:
        action.cleanup()
