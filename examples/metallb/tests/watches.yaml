# For the scenario alone: a ConfigMap with this label runs the playbook.
- version: v1
  kind: ConfigMap
  playbook: ../playbook.yml
  manageStatus: false
  selector:
    matchLabels: {install: metallb}
