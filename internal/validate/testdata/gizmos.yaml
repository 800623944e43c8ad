# A CRD that uses each kind of check. The property test adds a version that checks nothing.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gizmos.property.example.com}
spec:
  group: property.example.com
  scope: Namespaced
  names: {kind: Gizmo, plural: gizmos}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.count}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - rule: "!has(self.status) || !has(self.status.count) || !has(self.spec) || self.status.count <= self.spec.count + 3"
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - {rule: "self.mode != 'b' || self.count >= 2", messageExpression: "'mode ' + self.mode + ' needs two'", fieldPath: .count}
              properties:
                count: {type: integer, format: int32, maximum: 10, default: 1}
                ratio: {type: number, minimum: 0, exclusiveMinimum: true}
                mode: {type: string, enum: [a, b, c], default: a}
                note: {type: string, nullable: true, maxLength: 4, default: x}
                code: {type: string, pattern: "^[a-z]*$"}
                short: {type: string, format: k8s-short-name}
                fixed:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]
                even:
                  type: integer
                  x-kubernetes-validations: [{rule: self != 1, reason: FieldValueForbidden}]
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, maxItems: 2, x-kubernetes-list-type: set, items: {type: string}}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [number, protocol]
                  items:
                    type: object
                    required: [number]
                    properties:
                      number: {type: integer}
                      protocol: {type: string, default: a}
                limits:
                  type: object
                  additionalProperties: {type: integer, default: 2}
                source:
                  type: object
                  oneOf: [{required: [git]}, {required: [url]}]
                  properties:
                    git: {type: string}
                    url: {type: string}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                template:
                  type: object
                  x-kubernetes-embedded-resource: true
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              default: {}
              properties:
                phase: {type: string, enum: [a, b], default: a}
                count: {type: integer}
