# The login of the broker that broker.sh starts.
apiVersion: v1
kind: Secret
metadata:
  name: rabbitmq
stringData:
  url: http://127.0.0.1:15680
  username: demo
  password: only-on-loopback
---
apiVersion: rabbitmq.example.com/v1
kind: RmqQueue
metadata:
  name: orders
spec:
  vhost: /
  exchange: shop
  routingKey: order.#
  secretConfig:
    name: rabbitmq
