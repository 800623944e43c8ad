- group: rabbitmq.example.com
  version: v1
  kind: RmqQueue
  role: rmqqueue
  # The broker cannot be watched, so this bounds how long drift lasts.
  reconcilePeriod: 20s
  prune: true
  # A change to the Secret, or the deletion of the queue's owner, starts a run.
  watchReads: true
  finalizer:
    name: rabbitmq.example.com/queue
    vars:
      deleting: true
