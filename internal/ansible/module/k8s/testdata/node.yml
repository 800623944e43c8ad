# k8s_taint and k8s_drain, on a Node of their own. This passes under Ansible too.
- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core]
  vars:
    reserved: {key: example.com/reserved, effect: NoSchedule}
    gpu: {key: gpu, value: a, effect: PreferNoSchedule}
  tasks:
    - k8s: {definition: {apiVersion: v1, kind: Node, metadata: {name: "{{ ns }}"}, spec: {taints: ["{{ reserved }}"]}}}

    - k8s_taint: {name: "{{ ns }}", taints: ["{{ gpu }}"]}
      register: added
    - k8s_taint: {name: "{{ ns }}", taints: ["{{ gpu }}"]}
      register: again
    - k8s_taint: {name: "{{ ns }}", taints: ["{{ gpu | combine({'value': 'b'}) }}"]}
      register: updated
    - k8s_taint: {name: "{{ ns }}", taints: [{key: gpu}], state: absent}
      register: removed
    - k8s_taint: {name: "{{ ns }}", taints: [{key: gpu}], state: absent}
      register: gone
    - assert:
        that:
          - added is changed and again is not changed and updated is changed
          - updated.result.spec.taints | selectattr('key', 'eq', 'gpu') | map(attribute='value') | list == ['b']
          - reserved.key in updated.result.spec.taints | map(attribute='key')
          - removed is changed and gone is not changed

    - k8s:
        definition:
          apiVersion: v1
          kind: Pod
          metadata: {name: "{{ item.name }}", namespace: "{{ ns }}", labels: {sort: "{{ item.name }}"}}
          spec:
            nodeName: "{{ ns }}"
            containers: [{name: main, image: example.com/idle}]
            volumes: "{{ item.volumes }}"
      loop: [{name: plain, volumes: []}, {name: cache, volumes: [{name: cache, emptyDir: {medium: Memory}}]}]
    - k8s_drain: {name: "{{ ns }}"}
      register: refused
      ignore_errors: true
    - k8s_drain: {name: "{{ ns }}", state: uncordon}
      register: reverted
    - k8s_drain:
        name: "{{ ns }}"
        pod_selectors: [sort=plain]
        delete_options: {force: true, terminate_grace_period: 1}
      register: evicted
    - k8s_drain: {name: "{{ ns }}", state: cordon}
      register: cordoned
    - k8s_info: {kind: Pod, namespace: "{{ ns }}"}
      register: pods
    - assert:
        that:
          - "refused is failed and 'not managed by' in refused.msg and ns ~ '/plain' in refused.msg"
          - "'local storage' in refused.msg and ns ~ '/cache' in refused.msg"
          - reverted is not changed and reverted.result == 'node ' ~ ns ~ ' already marked schedulable.'
          - evicted is changed and evicted.result == 'node ' ~ ns ~ ' marked unschedulable. 1 Pod(s) deleted from node.'
          - cordoned is not changed
          - pods.resources | map(attribute='metadata') | rejectattr('deletionTimestamp', 'defined')
            | map(attribute='name') | list == ['cache']
    - k8s_drain:
        name: "{{ ns }}"
        pod_selectors: [sort=cache]
        delete_options: {force: true, delete_emptydir_data: true, disable_eviction: true, wait_timeout: 1, wait_sleep: 1}
      register: deleted
    - assert: {that: "deleted is changed and '1 Pod(s) deleted' in deleted.result"}
    - k8s: {kind: Node, name: "{{ ns }}", state: absent}
