from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        result = super().run(tmp, task_vars)
        args = {"text": self._templar.template(task_vars[self._task.args["variable"]]), "count": 2}
        result.update(self._execute_module(module_name="report", module_args=args, task_vars=task_vars))
        return result
