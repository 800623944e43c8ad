- name: Give way to the queue's owner
  ansible.builtin.include_tasks: give_way.yml
  when: creator != me

# A queue that was there before stays without our mark, and so is never deleted.
- name: Declare the queue
  community.rabbitmq.rabbitmq_queue:
    name: "{{ queue_name }}"
    durable: "{{ durable }}"
    arguments: >-
      {{ resource.spec.arguments | combine({'x-queue-type': type}, {mark: me} if creator == me or not queue_exists else {}) }}

- name: Bind it
  ansible.builtin.import_tasks: bind.yml

- name: Take ownership
  ansible.builtin.include_tasks: own.yml
  when: recorded_owner != me

- name: Remove this resource's earlier bindings
  ansible.builtin.include_tasks: unbind.yml
  vars:
    unwanted: "{{ own_bindings | difference(current_bindings) }}"
  when: unwanted
