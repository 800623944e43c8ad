from ansible_collections.acme.tools.plugins.module_utils.sums import total


class FilterModule:
    def filters(self):
        return dict(total=total)
