import os

from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        what, name = terms
        if what == "warn":
            Display().warning(name)
            return []
        return [{
            "variable": lambda: self._templar.template(variables.get(name, "none")),
            "names": lambda: sorted(key for key in variables if key.startswith(name)),
            "template": lambda: self._templar.template("<{{ %s }}>" % name),
            "file": lambda: os.path.basename(self.find_file_in_search_path(variables, "files", name)),
            "environment": lambda: os.environ.get(name, "unset"),
        }[what]()]
