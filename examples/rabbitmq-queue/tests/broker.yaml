# A broker that keeps queues and exchanges, and forgets bindings.
http:
  - {method: GET, url: '/bindings$|/api/bindings/', json: []}
  - {method: POST, url: /api/bindings/, status: 201}
  - url: /api/(queues|exchanges)/
    store: true
    json: {error: Object Not Found, reason: Not Found}
