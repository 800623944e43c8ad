class FilterModule:
    def filters(self):
        return {"owner": self.owner}

    def owner(self, _):
        return "second"
