- name: Record the owner
  operator_sdk.util.k8s_status:
    api_version: rabbitmq.example.com/v1
    kind: RmqQueue
    namespace: "{{ ansible_operator_meta.namespace }}"
    name: "{{ queue_name }}"
    status:
      owner: "{{ owner }}"
