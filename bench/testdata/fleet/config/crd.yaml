apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: items.fleet.example.com}
spec:
  group: fleet.example.com
  names: {kind: Item, plural: items}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
