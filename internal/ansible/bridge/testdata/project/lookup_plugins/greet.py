DOCUMENTATION = """
name: greet
short_description: Greets each term
options:
  greeting:
    type: str
    default: hello
    vars: [{name: greet_with}]
"""

from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        self.set_options(var_options=variables, direct=kwargs)
        return [self.get_option("greeting") + " " + term for term in terms]
