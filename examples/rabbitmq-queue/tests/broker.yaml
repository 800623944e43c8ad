# A broker that keeps queues and exchanges, forgets bindings, and has no messages.
http:
  - {method: GET, url: '/bindings$|/api/bindings/', json: []}
  - {method: POST, url: /api/bindings/, status: 201}
  - {method: GET, url: enable_queue_totals, json: {type: classic, messages: 0}}
  - url: /api/(queues|exchanges)/
    store: true
    json: {error: Object Not Found, reason: Not Found}
