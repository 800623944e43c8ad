- name: Remove a binding
  community.rabbitmq.rabbitmq_binding:
    state: absent
    name: "{{ item.source | string }}"
    destination: "{{ queue_name }}"
    destination_type: queue
    routing_key: "{{ item.routing_key | string }}"
    arguments: "{{ item.arguments }}"
  loop: "{{ unwanted }}"
  loop_control:
    label: "{{ item.source }} {{ item.routing_key }}"
