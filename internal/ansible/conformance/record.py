#!/usr/bin/env python3
"""Records what ansible-playbook answers for the cases of a file in testdata.

    record.py testdata/task.jsonl new.yml        add the cases of new.yml, or replace those of the same names
    record.py testdata/task.jsonl --again loop   record again the cases whose names match a regular expression

new.yml is a list of cases. Each has a `name` and the `tasks` of a role, which set the fact `result` or fail:

    - name: task/until-runs-out
      files: {roles/main/vars/main.yml: "ready: false"}  # optional, like `vars`
      tasks: |
        - {debug: {}, until: ready, retries: 1, delay: 0, register: r, ignore_errors: true}
        - set_fact: {result: "{{ r.attempts }}"}

Run it with a Python that has ansible-core 2.18. It prints each answer that is new: read them, since a typo is
recorded too. Keep times, random values and absolute paths out of results. A case is code that runs on your machine.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]

CASE_SECONDS = 120
PLAYBOOK = "- hosts: localhost\n  gather_facts: false\n  roles: [main]\n"
ARGUMENTS = ["ansible-playbook", "-i", "localhost,", "-c", "local", "-e", "@extravars", "playbook.yml"]
FAILURE_CODES = {1, 2, 4}

# The kind of a task's failure is the first here that matches its message. Failing that, it is "module" if the
# module ran, and "template" if the task could not be put together.
KINDS = {
    "unknown": r"Could not load \"|[Nn]o (filter|test) named|lookup plugin \(.*\) not found"
    r"|couldn't resolve module|invalid meta action",
    "undefined": r"undefined variable|is undefined|UndefinedError|AnsibleUndefined|object'? has no (attribute|element)"
    r"(?!.*\. '\w+' object)|does not export the requested name",
    "syntax": r"template error while templating|Invalid conditional detected",
    "loop": r"Invalid data passed to 'loop'|^with_\w+ expects",
    "missing": r"Could not find or access|Unable to access the file|the role '.*' was not found|TemplatesNotFound"
    r"|Could not find specified file|Unable to retrieve file contents"
    r"|TemplateNotFound|template file .* could not be found",
}

# What Ansible puts before the cause in a message.
PREAMBLES = (
    r"^(Unexpected templating type error occurred on \(.*\): |.*could not be converted to dict\.\. "
    r"|.*original message: |The task includes an option with an undefined variable\.\. )"
)

# The callback takes `result` from set_fact's event, because a task that printed it would template it again.
CALLBACK = """
import json
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "record"

    def v2_runner_on_ok(self, result):
        facts = result._result.get("ansible_facts", {})
        if "result" in facts:
            Path(".result").write_text("")  # It stays empty if the value is not JSON.
            Path(".result").write_text(json.dumps(facts["result"], allow_nan=False))

    v2_runner_item_on_ok = v2_runner_on_ok

    def v2_runner_on_failed(self, result, ignore_errors=False):
        items = result._result.get("results", [])
        failed = next((item for item in items if item.get("failed")), result._result)
        crash = "".join(failed.get("exception", "").strip().splitlines()[-1:])
        reasons = [failed.get(key) for key in ("changed_when_result", "failed_when_result", "message", "reason")]
        message = next((text for text in [*reasons, crash, failed.get("msg")] if isinstance(text, str) and text), "")
        # A filter that crashes leaves an exception too, but no invocation.
        ran = "changed" in failed and ("invocation" in failed or "exception" not in failed)
        if not ignore_errors:
            failure = {"task": result._task.get_path(), "msg": message, "ran": ran}
            Path(".failure").write_text(json.dumps(failure))
"""


class RecordError(Exception):
    """A case gave neither a result in JSON nor an ordinary failure."""


def isolate(home: Path) -> None:
    """Leaves only stock settings in the environment, which Ansible reads when it is imported."""
    (home / "record.py").write_text(CALLBACK)
    (home / "ansible.cfg").write_text("[defaults]\n")
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "ANSIBLE_COLLECTIONS_PATH") if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, HOME=str(home), LC_ALL="C.UTF-8", TZ="UTC", WATCH_NAMESPACE="demo")
    os.environ.update(
        ANSIBLE_CONFIG=str(home / "ansible.cfg"),
        ANSIBLE_CALLBACK_PLUGINS=str(home),
        ANSIBLE_STDOUT_CALLBACK="record",
        ANSIBLE_DEPRECATION_WARNINGS="false",
        ANSIBLE_PYTHON_INTERPRETER=sys.executable,
        ANSIBLE_PIPELINING="true",
        ANSIBLE_LOCAL_TEMP=str(home / "tmp"),
    )
    os.umask(0o022)


def preload() -> None:
    """Imports Ansible once, so that each case costs a fork and not a start of Python."""
    for module in ("cli.playbook", "executor.task_executor", "plugins.action", "plugins.lookup", "plugins.strategy"):
        importlib.import_module("ansible." + module)
    loader = importlib.import_module("ansible.plugins.loader")
    loader.init_plugin_loader()
    for module in ("ansible.plugins.loader", "ansible.cli"):
        vars(importlib.import_module(module))["init_plugin_loader"] = lambda *_: None
    finder = importlib.import_module("ansible.utils.collection_loader._collection_finder")
    finder._get_collection_metadata("ansible.builtin")
    loader.connection_loader.get("local", class_only=True)
    loader.shell_loader.get("sh", class_only=True)
    loader.action_loader.get("set_fact", class_only=True)
    for plugins in (loader.filter_loader, loader.test_loader):
        list(plugins.all())
    gc.freeze()


def become_ansible(root: Path, own_settings: bool) -> NoReturn:
    """Turns a process that has just been forked into ansible-playbook."""
    code = 250
    try:
        os.chdir(root)
        log = os.open(".log", os.O_WRONLY | os.O_CREAT, 0o600)
        os.dup2(log, 1)
        os.dup2(log, 2)
        signal.alarm(CASE_SECONDS)
        if own_settings:
            os.environ["ANSIBLE_CONFIG"] = str(root / "ansible.cfg")
            code = subprocess.call([sys.executable, "-m", "ansible.cli.playbook", *ARGUMENTS[1:]])
        else:
            importlib.import_module("ansible.cli.playbook").main(ARGUMENTS)
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def write_project(case: Json, root: Path) -> None:
    own = {"roles/main/tasks/main.yml": case["tasks"], "extravars": json.dumps(case["vars"])}
    for name, text in {"playbook.yml": PLAYBOOK, **case.get("files", {}), **own}.items():
        path = (root / name).resolve()
        if not path.is_relative_to(root):
            raise RecordError(f"{name} is outside the project")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def failure_of(root: Path, log: str) -> Json:
    """Says how a run failed: in which task, or else "load" if Ansible refused a file or stopped between tasks."""

    def tidy(text: str) -> str:
        return " ".join(text.replace(f"{root}/", "").replace(str(root), ".").split())

    if "ERROR!" in log or not (root / ".failure").exists():
        message = tidy(log[max(log.find("ERROR!"), 0) :].split("\n\n")[0])
        kinds = [kind for kind in ("unknown", "missing") if re.search(KINDS[kind], message)]
        return {"fails": True, "error": [*kinds, "load"][0], "msg": message[:160]}
    failure = json.loads((root / ".failure").read_text())
    message = tidy(failure["msg"].split("\n\nThe error appears")[0])
    kinds = [kind for kind, pattern in KINDS.items() if re.search(pattern, message)]
    kinds.append("module" if failure["ran"] else "template")
    cause = re.sub(PREAMBLES, "", message)[:160]
    return {"fails": True, "error": kinds[0], "task": tidy(failure["task"]), "msg": cause}


def answer_of(case: Json) -> Json:
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory).resolve()
        write_project(case, root)
        pid = os.fork()
        if pid == 0:
            become_ansible(root, "ansible.cfg" in case.get("files", {}))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        log = (root / ".log").read_text()
        if code in FAILURE_CODES:
            return failure_of(root, log)
        if code != 0:
            raise RecordError(f"exit status {code}: {log[-300:]}")
        try:
            return {"result": json.loads((root / ".result").read_text())}
        except (FileNotFoundError, json.JSONDecodeError):
            raise RecordError(f"`result` was not set to a JSON value: {log[-300:]}") from None


def record(case: Json) -> bool:
    """Fills in a case's answer, and reports whether Ansible gave one."""
    try:
        answer = answer_of(case)
    except RecordError as error:
        print(f"{case['name']}: NOT RECORDED: {error}", flush=True)
        return False
    # They are compared as text, because Python holds 1, 1.0 and True equal.
    if json.dumps(answer, sort_keys=True) != json.dumps(case.get("expect"), sort_keys=True):
        print(f"{case['name']}: {json.dumps(answer)}", flush=True)
        case["expect"] = answer
    case["ansible"] = ".".join(importlib.import_module("ansible.release").__version__.split(".")[:2])
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, help="the JSONL file to update")
    parser.add_argument("new", type=Path, nargs="?", help="a YAML list of cases to add")
    parser.add_argument("--again", metavar="REGEXP", help="record again the cases whose names match")
    args = parser.parse_args()
    lines = args.cases.read_bytes().splitlines() if args.cases.exists() else []
    cases = {case["name"]: case for case in map(json.loads, lines)}
    wanted = [case for name, case in cases.items() if args.again and re.search(args.again, name)]
    if args.new:
        new = importlib.import_module("yaml").safe_load(args.new.read_text())
        wanted += [{"name": case["name"], "vars": {}, **case} for case in new]
    with tempfile.TemporaryDirectory() as home:
        isolate(Path(home))
        preload()
        recorded = [case for case in wanted if record(case)]
    cases.update({case["name"]: case for case in recorded})
    args.cases.write_text("".join(json.dumps(case) + "\n" for case in cases.values()))
    return int(len(recorded) < len(wanted))


if __name__ == "__main__":
    sys.exit(main())
