from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"text": {}})
module.warn(module.params["text"][::-1])
module.fail_json(msg=module.params["text"][::-1])
