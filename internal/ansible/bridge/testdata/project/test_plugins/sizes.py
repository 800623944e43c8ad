class TestModule:
    def tests(self):
        return {"over_%d" % size: (lambda value, size=size: value > size) for size in (10, 100)}
