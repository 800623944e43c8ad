- group: apps.labhub.io
  version: v1
  kind: WebService
  role: webservice
  prune: true
  readiness: children
