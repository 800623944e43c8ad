- group: resourceprune.cluster-ops.example.com
  version: v1
  kind: Resourceprune
  role: resourceprune
  prune: true
  readiness: children
