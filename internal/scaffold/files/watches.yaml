- group: "[[ .Group ]]"
  version: "[[ .Version ]]"
  kind: "[[ .Kind ]]"
  role: "[[ .Singular ]]"
  prune: true
  readiness: children
  # reeve never evaluates a resource's text. This makes ansible-operator do the same.
  markUnsafe: true
