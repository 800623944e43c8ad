# These need no broker: stubs stand for its management API.
kind: ScenarioSuite
stubs: broker.yaml

cases:
  - name: a queue is declared, bound and deleted
    steps:
      - apply: ../config/samples/orders.yaml
        expect:
          RmqQueue/orders:
            conditions: {Ready: true}
        requests:
          - {method: PUT, url: /api/queues/%2F/orders$, json: {durable: true}, times: 1}
          - {method: PUT, url: /api/exchanges/%2F/shop$, json: {type: topic}, times: 1}
          - {method: POST, url: /api/bindings/%2F/e/shop/q/orders$, json: {routing_key: order.#}}

      - name: a new routing key needs no new queue
        edit:
          RmqQueue/orders:
            spec: {routingKey: order.paid, deletionPolicy: Delete}
        requests:
          - {method: POST, url: /api/bindings/, json: {routing_key: order.paid}}
          - {method: PUT, times: 0}

      - edit:
          RmqQueue/orders:
            spec: {vhost: other}
        refused: spec.vhost is immutable

      - delete: RmqQueue/orders
        absent: RmqQueue/orders
        requests:
          - {method: DELETE, url: /api/queues/%2F/orders, times: 1}

  - name: a retained queue stays
    steps:
      - apply: ../config/samples/orders.yaml
      - edit:
          RmqQueue/orders:
            spec: {deletionPolicy: Retain}
      - delete: RmqQueue/orders
        absent: RmqQueue/orders
        requests:
          - {method: DELETE, times: 0}

  - name: a broker that is down holds the deletion
    steps:
      - apply: ../config/samples/orders.yaml
      - stubs:
          http:
            - {status: 503}
        delete: RmqQueue/orders
        fails: the broker did not show the queue
        expect:
          RmqQueue/orders:
            conditions: {Ready: false}
---
kind: SampleChecks
stubs: broker.yaml
