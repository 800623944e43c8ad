apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: webservices.apps.labhub.io
spec:
  group: apps.labhub.io
  scope: Namespaced
  names:
    kind: WebService
    plural: webservices
    singular: webservice
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Image, type: string, jsonPath: .spec.image}
        - {name: Replicas, type: integer, jsonPath: .spec.replicas}
        - {name: Tier, type: string, jsonPath: .spec.tier}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A web server, run as a Deployment behind a Service.
          type: object
          required: [spec]
          properties:
            spec:
              description: What to run.
              type: object
              required: [image]
              x-kubernetes-validations:
                - rule: self.tier != 'prod' || self.replicas >= 2
                  message: prod 계층은 복제본이 2개 이상이어야 합니다
              properties:
                image:
                  description: The container image, which serves HTTP on port 80.
                  type: string
                replicas:
                  description: The number of Pods.
                  type: integer
                  minimum: 1
                  maximum: 10
                  default: 1
                tier:
                  description: The environment. prod needs at least two replicas.
                  type: string
                  enum: [dev, stage, prod]
                  default: dev
                extra:
                  description: Free-form settings, stored as they are given.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the operator last did.
              type: object
              x-kubernetes-preserve-unknown-fields: true
