class FilterModule:
    def filters(self):
        return {"basename": lambda path: "own " + path}
