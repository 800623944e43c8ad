#!/usr/bin/python
import os

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.shouting import shout

module = AnsibleModule({"text": {"default": ""}, "count": {"type": "int", "default": 1}}, supports_check_mode=True)
print("chatter before the result")
if module.params["text"] == "fail":
    module.fail_json(msg="asked to fail", code=3)
if module.params["text"] == "raise":
    raise RuntimeError("asked to raise")
leaked = os.environ.get("LEAKED")
os.environ["LEAKED"] = "yes"
module.exit_json(
    changed=True,
    stdout=shout(module.params["text"]) * module.params["count"],
    check=module.check_mode,
    who=os.environ.get("WHO"),
    kubeconfig=os.environ.get("KUBECONFIG"),
    leaked=leaked,
    directory=os.getcwd(),
    ansible_facts={"reported": True},
)
