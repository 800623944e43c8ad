# JOB stands for the label matchers of one installation, and NAME for its name.
- name: NAME
  rules:
    - alert: OperatorDown
      expr: absent(up{JOB} == 1)
      for: 10m
      labels: {severity: critical}
      annotations:
        summary: NAME is not running, or cannot be scraped.
        description: No resource is reconciled. Look at its Pods and their log.
    - alert: ResourceFailing
      expr: reeve_resource_failing_seconds{JOB} > 900
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.exported_namespace }}/{{ $labels.name }} has failed for 15 minutes."
        description: "Its Failure condition says why, and `reeve inspect {{ $labels.kind }}/{{ $labels.name }}` shows the runs."
    - alert: RunTakesLong
      expr: reeve_resource_running_seconds{JOB} > 3600
      labels: {severity: warning}
      annotations:
        summary: "A run of {{ $labels.kind }} {{ $labels.exported_namespace }}/{{ $labels.name }} has taken over an hour."
        description: "Its Running condition names the task, and `reeve rerun {{ $labels.kind }}/{{ $labels.name }}` stops it."
    - alert: ResourcePaused
      # Without the Pod's labels, a restart of the operator does not start the day again.
      expr: max without (instance, pod) (max_over_time(reeve_resource_paused{JOB}[5m])) == 1
      for: 24h
      labels: {severity: info}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.exported_namespace }}/{{ $labels.name }} has been paused for a day."
        description: "`reeve resume {{ $labels.kind }}/{{ $labels.name }}` lets it run again."
    - alert: OperatorFallsBehind
      expr: sum by (job, namespace, controller) (workqueue_depth{JOB}) > 100
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: Over 100 resources have waited for {{ $labels.controller }} for 30 minutes.
        description: Give NAME more CPU, a longer reconcile period, or shards.
