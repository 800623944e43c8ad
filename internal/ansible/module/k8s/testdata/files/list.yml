apiVersion: v1
kind: ConfigMapList
items:
  - metadata: {name: first}
  - metadata: {name: second}
