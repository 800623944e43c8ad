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
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              # Without this, a resource with no spec would get no defaults.
              default: {}
              properties:
                configField:
                  description: A setting of letters and digits.
                  type: string
                  pattern: '^[a-zA-Z0-9]+$'
                  default: defaultValue
                numberField:
                  description: A count.
                  type: integer
                  minimum: 1
                enumField:
                  description: One of three options.
                  type: string
                  enum: [Option1, Option2, Option3]
                additionalConfig:
                  description: A further setting, which may be left out.
                  type: string
