- name: Read the namespace
  kubernetes.core.k8s_info:
    api_version: v1
    kind: Namespace
    name: "{{ ansible_operator_meta.namespace }}"
  register: namespaces
  when: deleting

- name: Wait for the Secret
  ansible.builtin.fail:
    msg: the Secret {{ secret_config.name }} does not exist
  when: not deleting or namespaces.resources[0].metadata.deletionTimestamp is undefined

# Nobody can create the Secret again in a terminating namespace, and no Event either.
- name: Give the queue up
  vars:
    note: >-
      The queue {{ queue_name }} remains in vhost {{ vhost }}: the namespace {{ ansible_operator_meta.namespace }}
      is terminating, and its Secret {{ secret_config.name }} is gone
  block:
    - name: Log that the queue remains
      ansible.builtin.debug:
        msg: "{{ note }}"

    - name: Record that the queue remains, where the record outlasts the namespace
      operator_sdk.util.k8s_event:
        namespace: default
        name: "rmqqueue.{{ resource.metadata.uid }}"
        type: Warning
        reason: QueueRemains
        message: "{{ note }}"
        involvedObject: {apiVersion: v1, kind: Namespace, namespace: "", name: "{{ ansible_operator_meta.namespace }}"}
      ignore_errors: true # An operator that serves one namespace may not write there.

- name: Let the resource go
  ansible.builtin.meta: end_play
