# An exchange of any type will do, so one is declared only where there is none.
- name: Look for the exchange
  ansible.builtin.uri:
    url: "{{ api }}/exchanges/{{ vhost_path }}/{{ exchange | urlencode | replace('/', '%2F') }}?disable_stats=true"
    status_code: [200, 404]
  register: exchange_answer
  check_mode: false
  when: not current_bindings

- name: Create the exchange
  community.rabbitmq.rabbitmq_exchange:
    name: "{{ exchange | string }}"
    exchange_type: topic
    durable: true
  when: exchange_answer.status | default(200) == 404

- name: Bind the queue
  community.rabbitmq.rabbitmq_binding:
    name: "{{ exchange | string }}"
    destination: "{{ queue_name }}"
    destination_type: queue
    routing_key: "{{ routing_key | string }}"
    arguments: "{{ {mark: me} }}"
