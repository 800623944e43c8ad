"""Start a reeve plugin worker. Its source comes on descriptor 3, so nothing has to be installed."""
import sys

sys.path[:] = [entry for entry in sys.path if entry]

import importlib
import importlib.machinery
import json
import os
import shutil
import signal
import threading
import types
from typing import Dict, Optional

PACKAGE = "reeve_worker"
REQUESTS, ANSWERS, LIFELINE = 3, 4, 5


class Sources:
    """Imports the worker's modules from their text."""

    def __init__(self, texts: Dict[str, str]) -> None:
        self.texts = {PACKAGE + "." + name: text for name, text in texts.items()}
        self.texts[PACKAGE] = ""

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[importlib.machinery.ModuleSpec]:
        if name not in self.texts:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=name == PACKAGE)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        exec(compile(self.texts[module.__name__], "<" + module.__name__ + ">", "exec"), vars(module))


def end_with_reeve(scratch: str) -> None:
    os.read(LIFELINE, 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    for descriptor in (REQUESTS, ANSWERS, LIFELINE):
        os.set_inheritable(descriptor, False)
        os.set_blocking(descriptor, True)
    requests, answers = open(REQUESTS, "rb"), open(ANSWERS, "wb")
    start = json.loads(requests.readline())
    lifeline = threading.Thread(target=end_with_reeve, args=(start["scratch"],), daemon=True)
    lifeline.start()
    sys.meta_path.append(Sources(start["sources"]))
    os.environ.update(ANSIBLE_LOCAL_TEMP=start["scratch"], ANSIBLE_REMOTE_TEMP=start["scratch"])
    os.environ.setdefault("ANSIBLE_DEPRECATION_WARNINGS", "false")
    os.environ["ANSIBLE_COLLECTIONS_PATH"] = os.pathsep.join(start["collections"]) or start["scratch"]
    if start["config"]:
        os.environ["ANSIBLE_CONFIG"] = start["config"]
    try:
        importlib.import_module("ansible")
        server = importlib.import_module(PACKAGE + ".server").Server(requests, answers)
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == "ansible"
        reason = "it has no ansible-core" if missing else "its ansible-core does not load: " + repr(error)
        answers.write(json.dumps({"error": reason}).encode() + b"\n")
        answers.flush()
        return
    try:
        server.serve()
    except (EOFError, BrokenPipeError):
        lifeline.join()


if __name__ == "__main__":
    main()
