apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: brokers.GROUP
spec:
  group: GROUP
  scope: Namespaced
  names: {kind: Broker, plural: brokers}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              free: {type: string}
              replicas: {type: integer}
              vhost: {type: string}
              nested:
                type: object
                nullable: true
                properties:
                  namespace: {type: string, nullable: true}
                  a.b/c-d: {type: string}
              whole:
                type: object
                additionalProperties: {type: string}
              labels:
                type: object
                additionalProperties: {type: string}
              keyed:
                type: object
                additionalProperties: {type: string, nullable: true}
              users:
                type: object
                maxProperties: 10
                additionalProperties:
                  type: object
                  nullable: true
                  properties:
                    role: {type: string, maxLength: 10}
              # No bounds, so the plain rule is over budget.
              queues:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    kind: {type: string}
              peers:
                type: array
                maxItems: 10
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [namespace]
                items:
                  type: object
                  required: [namespace]
                  properties:
                    namespace: {type: string, maxLength: 10}
                    host: {type: string, maxLength: 10}
