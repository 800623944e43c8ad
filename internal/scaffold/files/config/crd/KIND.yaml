apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: [[ .Plural ]].[[ .Group ]]
spec:
  group: "[[ .Group ]]"
  names:
    kind: "[[ .Kind ]]"
    plural: "[[ .Plural ]]"
    singular: "[[ .Singular ]]"
  scope: Namespaced
  versions:
    - name: "[[ .Version ]]"
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Size, type: integer, jsonPath: .spec.size}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              # This lets the defaults below apply to a resource that has no spec.
              default: {}
              properties:
                size:
                  description: How many Pods to run.
                  type: integer
                  minimum: 0
                  maximum: 100
                  default: 1
                image:
                  description: The image that they run.
                  type: string
                  minLength: 1
                  maxLength: 512
                  default: nginx:stable
                message:
                  description: Any text. The Pods get it as $MESSAGE.
                  type: string
                  maxLength: 4096
                  default: Hello
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
