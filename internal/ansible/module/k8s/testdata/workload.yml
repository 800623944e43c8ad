# Waiting, scaling, and the patch that only a plain merge can make.
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/kubernetes.core.k8s: {namespace: "{{ ns }}", api_version: apps/v1, kind: Deployment, name: web}
  vars:
    pod: {containers: [{name: web, image: web}], volumes: [{name: data, emptyDir: {}}]}
  tasks:
    - k8s:
        wait: true
        definition:
          spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: "{{ pod }}"}}
      register: created
    - {k8s_log: {}, register: log}
    - {k8s_scale: {replicas: 2, current_replicas: 5}, register: unexpected}
    - {k8s_scale: {replicas: 2, wait_timeout: 120}, register: scaled}
    - {k8s_scale: {replicas: 2}, register: same}
    - {k8s_info: {wait: true, wait_condition: {type: Available, status: true}}, register: available}
    - {k8s: {wait: true, wait_timeout: 1, wait_condition: {type: Never}}, register: late, ignore_errors: true}
    - {k8s_info: {wait: true, wait_timeout: 1, wait_condition: {type: Never}}, register: late_info, ignore_errors: true}
    - {k8s_scale: {replicas: 0, wait_timeout: 120}, register: stopped}
    - k8s:
        definition:
          spec: {template: {spec: {volumes: [{name: data, secret: {secretName: s}}]}}}
      register: swapped
    - {k8s: {state: absent, wait: true, delete_options: {propagationPolicy: Foreground}}}
    - assert:
        that:
          - created.result.status.availableReplicas == 1 and log.log_lines == ['serving', '']
          - not unexpected.changed and scaled.changed and scaled.result.status.readyReplicas == 2 and not same.changed
          - available.resources | length == 1
          - late.msg is search('Timed out waiting on resource') and late.result.metadata.name == 'web'
          - late_info.msg is match('Failed to gather information')
          - stopped.result.status.replicas is undefined
          - swapped.result.spec.template.spec.volumes[0].emptyDir is undefined
          - query('k8s', api_version='apps/v1', kind='ReplicaSet', namespace=ns) == []
