"""What a plugin can change for the whole process. ansible-operator has a process for each run, and so loses it."""
from __future__ import annotations

import locale
import os
import socket
import sys
import time


class ProcessState:
    """The state at one moment, to go back to."""

    def __init__(self) -> None:
        self.environment = dict(os.environb)
        self.directory = os.getcwd()
        self.umask = os.umask(0o077)
        os.umask(self.umask)
        self.import_path = list(sys.path)
        self.locale = locale.setlocale(locale.LC_ALL)
        self.socket_timeout = socket.getdefaulttimeout()

    def restore(self) -> None:
        if dict(os.environb) != self.environment:
            os.environb.clear()
            os.environb.update(self.environment)
        time.tzset()
        os.chdir(self.directory)
        os.umask(self.umask)
        sys.path[:] = self.import_path
        locale.setlocale(locale.LC_ALL, self.locale)
        socket.setdefaulttimeout(self.socket_timeout)
