- name: Read the queue
  ansible.builtin.uri:
    url: "{{ api }}/queues/{{ vhost_path }}/{{ queue_name }}?disable_stats=true"
  register: queue_answer
  check_mode: false
  failed_when: false

- name: Stop a dry run, which does not call the broker
  ansible.builtin.meta: end_play
  when: queue_answer is skipped

# Only the broker's own 404 says that there is no queue. A proxy's does not.
- name: Check the broker's answer
  ansible.builtin.fail:
    msg: >-
      {{ 'cannot reach the broker' if queue_answer.status == -1 else 'the broker did not show the queue' }}:
      {{ queue_answer.msg }} {{ queue_answer.json.reason | default('') }}
  when:
    - queue_answer.status != 200 or queue_answer.json.arguments is undefined
    - queue_answer.status != 404 or queue_answer.json.error | default('') != 'Object Not Found'

- name: Read its bindings
  ansible.builtin.uri:
    url: "{{ api }}/queues/{{ vhost_path }}/{{ queue_name }}/bindings"
  register: bindings_answer
  check_mode: false
  when: queue_exists
