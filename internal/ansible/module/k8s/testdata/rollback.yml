# This passes under Ansible too.
- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core]
  tasks:
    - k8s:
        wait: true
        wait_sleep: 1
        definition:
          apiVersion: apps/v1
          kind: "{{ item.0 }}"
          metadata: {name: "{{ item.0 | lower }}", namespace: "{{ ns }}"}
          spec:
            selector: {matchLabels: {app: "{{ item.0 }}"}}
            template:
              metadata: {labels: {app: "{{ item.0 }}"}}
              spec: {containers: [{name: main, image: "example.com/web:{{ item.1 }}"}]}
      loop: "{{ ['Deployment', 'DaemonSet'] | product([1, 2, 3]) | list }}"
    - k8s_rollback: {api_version: apps/v1, kind: "{{ item }}", name: "{{ item | lower }}", namespace: "{{ ns }}"}
      loop: [Deployment, DaemonSet]
      register: back
    - assert:
        that:
          - item is changed and item.rollback_info[0].method == 'patch'
          - item.rollback_info[0].resources.spec.template.spec.containers[0].image == 'example.com/web:2'
      loop: "{{ back.results }}"
      loop_control: {label: "{{ item.item }}"}
    - k8s_rollback: {api_version: apps/v1, kind: Deployment, name: absent, namespace: "{{ ns }}"}
      register: nothing
    - assert: {that: "nothing is not changed and nothing.rollback_info == []"}
