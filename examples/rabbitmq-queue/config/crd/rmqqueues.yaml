apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rmqqueues.rabbitmq.example.com
spec:
  group: rabbitmq.example.com
  scope: Namespaced
  names:
    kind: RmqQueue
    plural: rmqqueues
    singular: rmqqueue
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Vhost, type: string, jsonPath: .spec.vhost}
    - {name: Exchange, type: string, jsonPath: .spec.exchange}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
    schema:
      openAPIV3Schema:
        description: A RabbitMQ queue that is named after the resource, and its binding to an exchange.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: "!self.metadata.name.startsWith('amq.')"
          message: the name cannot start with "amq.", which RabbitMQ keeps for itself
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The queue and its binding.
            type: object
            required: [vhost, exchange, secretConfig]
            x-kubernetes-validations:
            - rule: self.durable || self.type == 'classic'
              message: only a classic queue can be other than durable
              fieldPath: .durable
            properties:
              vhost:
                description: The virtual host, which must exist.
                type: string
                minLength: 1
                maxLength: 255
                x-kubernetes-validations:
                - rule: size(bytes(self)) <= 255
                  message: RabbitMQ takes at most 255 bytes
                - rule: self != '.' && self != '..' && !self.matches('[\\r\\n]')
                  message: the management API cannot address ".", ".." or a name with a line break
                - rule: self == oldSelf
                  message: 'spec.vhost is immutable: a queue cannot move, so its messages would be left behind'
              exchange:
                description: The exchange to bind to. A missing one is created as a durable topic exchange. It is never deleted.
                type: string
                minLength: 1
                maxLength: 255
                x-kubernetes-validations:
                - rule: size(bytes(self)) <= 255
                  message: RabbitMQ takes at most 255 bytes
                - rule: self != '.' && self != '..' && !self.matches('[\\r\\n]')
                  message: the management API cannot address ".", ".." or a name with a line break
                - rule: "!self.startsWith('amq.') || self in ['amq.direct', 'amq.fanout', 'amq.headers', 'amq.match', 'amq.topic']"
                  message: RabbitMQ keeps names that start with "amq." for its built-in exchanges
              routingKey:
                description: The binding's routing key. On a topic exchange, "#" matches every message.
                type: string
                default: "#"
                maxLength: 255
                x-kubernetes-validations:
                - rule: size(bytes(self)) <= 255
                  message: RabbitMQ takes at most 255 bytes
              secretConfig:
                description: Its key "name" names a Secret in this namespace with the keys url, username and password of the management API.
                type: object
                maxProperties: 16
                additionalProperties:
                  type: string
                  maxLength: 253
                x-kubernetes-validations:
                - rule: "'name' in self && !format.dns1123Subdomain().validate(self['name']).hasValue()"
                  message: name is required, and must be the name of a Secret
                - rule: ('name' in self) == ('name' in oldSelf)
                  message: 'spec.secretConfig.name is immutable: it cannot be added or removed'
                - rule: "!('name' in self) || !('name' in oldSelf) || self['name'] == oldSelf['name']"
                  message: 'spec.secretConfig.name is immutable: another Secret may name another broker, so the queue would be left behind'
              type:
                description: The queue's type.
                type: string
                enum: [classic, quorum, stream]
                default: classic
                x-kubernetes-validations:
                - rule: self == oldSelf
                  message: 'spec.type is immutable: RabbitMQ cannot alter a queue, and to make it again would lose its messages'
              durable:
                description: Whether the queue survives a restart of the broker.
                type: boolean
                default: true
                x-kubernetes-validations:
                - rule: self == oldSelf
                  message: 'spec.durable is immutable: RabbitMQ cannot alter a queue, and to make it again would lose its messages'
              arguments:
                description: The queue's arguments, such as x-max-length. Write a boolean as "true" or "false".
                type: object
                default: {}
                maxProperties: 32
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  maxLength: 255
                x-kubernetes-validations:
                - rule: "!('x-queue-type' in self)"
                  message: set spec.type instead of x-queue-type
                - rule: "!('x-rmqqueue-v1' in self)"
                  message: x-rmqqueue-v1 is the operator's own mark
                - rule: self == oldSelf
                  message: 'spec.arguments is immutable: RabbitMQ cannot alter a queue, and to make it again would lose its messages'
              deletionPolicy:
                description: >-
                  What deleting the resource does to a queue that it created. IfEmpty waits until the queue has no
                  message and no consumer. Retain keeps it. Delete deletes it with its messages. It can be changed
                  while a deletion is pending.
                type: string
                enum: [IfEmpty, Retain, Delete]
                default: IfEmpty
          status:
            description: What the operator last found.
            type: object
            properties:
              owner:
                description: The RmqQueue that owns the queue, as namespace/UID. It may be another one of this name.
                type: string
              observedGeneration:
                description: The last generation that succeeded.
                type: integer
                format: int64
              conditions:
                description: Ready, and the conditions of the last run.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type]
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    type:
                      description: The condition's name.
                      type: string
