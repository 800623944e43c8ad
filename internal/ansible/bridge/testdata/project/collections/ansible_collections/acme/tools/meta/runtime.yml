requires_ansible: ">=2.15"
plugin_routing:
  modules:
    old_add: {redirect: acme.tools.add}
    circle: {redirect: acme.tools.circle}
