import os
import socket
import subprocess
import sys
import time

import yaml
from ansible.errors import AnsibleFilterError
from ansible.utils.display import Display
from jinja2 import StrictUndefined, Undefined, UndefinedError, pass_context


def echo(value):
    return value


def show(*args, **kwargs):
    return "got " + repr((args, kwargs))


def chatty(value):
    print('{"value": "wrong"}', flush=True)
    os.write(1, b"raw\n")
    subprocess.run(["sh", "-c", "echo child; echo child >&3; echo child >&4; cat"], check=False)
    return value


def refuse(value):
    raise AnsibleFilterError("cannot take " + value)


def blurt(text, how):
    """Say something that is computed from the text, in one of the ways that a plugin can."""
    said = text[::-1]
    if how == "exit":
        os.write(2, said.encode())
        os._exit(7)
    if how == "return":
        return StrictUndefined(name=said)
    Display().warning(said)
    raise {"refusal": AnsibleFilterError, "crash": KeyError, "undefined": UndefinedError}[how](said)


def hold(path):
    """Say in a file that the call has begun, and return when the file is gone."""
    with open(path + ".new", "w") as file:
        file.write(str(os.getpid()))
    os.rename(path + ".new", path)
    while os.path.exists(path):
        time.sleep(0.02)
    return os.getpid()


@pass_context
def variable(context, name):
    return context.resolve(name)


def crash(_):
    os.write(2, b"out of cheese\n")
    os._exit(7)


class FilterModule:
    def filters(self):
        return {
            "echo": echo,  # a comment: "not_a_filter": echo
            "show": show,
            "chatty": chatty,
            "refuse": refuse,
            "blurt": blurt,
            "hold": hold,
            "variable": variable,
            "crash": crash,
            "pid": pid,
            "absent": absent,
            "backwards": backwards,
            "as_key": as_key,
            "as_bytes": as_bytes,
            "dump": dump,
            "evens": evens,
            "inverse": inverse,
            "whose": whose,
            "litter": litter,
            "surroundings": surroundings,
        }


def pid(_):
    return os.getpid()


def absent(value):
    return isinstance(value, Undefined)


def backwards(text):
    return "".join(reversed(text))


def as_key(text):
    return {"%s!" % text: 1}


def as_bytes(text):
    return bytes(text, "utf-8")


def dump(value):
    return yaml.safe_dump(value)


def evens(items):
    return (item for item in items if item % 2 == 0)


def inverse(number):
    return 1 / number


SEEN = []


def litter(text):
    os.environ.update(TENANT=text, TZ="XXX-5")
    del os.environ["PATH"]
    time.tzset()
    os.chdir("/")
    os.umask(0o777)
    sys.path.insert(0, "/" + text)
    socket.setdefaulttimeout(1)
    SEEN.append(text)


def surroundings(_):
    child = subprocess.run(["/bin/sh", "-c", "umask; echo $TENANT $PATH"], check=True, capture_output=True, text=True)
    return [dict(os.environ), time.tzname, os.getcwd(), child.stdout, sys.path, socket.getdefaulttimeout(), SEEN]


def whose(_):
    return "playbook"
