"""The filter of images.star, for Ansible. `reeve test` fails if the two disagree."""
import re
from typing import Callable


def version_label(image: str) -> str:
    name = image.partition("@")[0].rpartition("/")[2]
    tag = name.partition(":")[2]
    return re.sub(r"[^A-Za-z0-9_.-]", "-", tag)[:63].strip("_.-")


class FilterModule:
    def filters(self) -> dict[str, Callable[[str], str]]:
        return {"version_label": version_label}
