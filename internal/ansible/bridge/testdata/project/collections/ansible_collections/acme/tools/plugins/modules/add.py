#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

from ..module_utils.sums import total

module = AnsibleModule({"numbers": {"type": "list", "elements": "int"}})
module.exit_json(total=total(module.params["numbers"]))
