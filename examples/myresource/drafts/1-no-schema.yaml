apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: myresources.example.com # the plural, a dot and the group
spec:
  group: example.com
  scope: Namespaced
  names:
    kind: MyResource
    plural: myresources
    singular: myresource
  versions:
    - name: v1
      served: true
      storage: true
