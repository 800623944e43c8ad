- name: Withdraw from a queue that this resource did not create
  ansible.builtin.include_tasks: unbind.yml
  vars:
    unwanted: "{{ own_bindings }}"
  when: creator != me and not retaining

- name: Deal with a queue that it created
  when: creator == me
  block:
    - name: Leave it bound
      ansible.builtin.include_tasks: bind.yml
      when: retaining

    - name: Delete it with its messages
      community.rabbitmq.rabbitmq_queue:
        name: "{{ queue_name }}"
        state: absent
        force: true
      when: deletion_policy == 'Delete'

    - name: Delete it once it is empty
      ansible.builtin.include_tasks: delete_if_empty.yml
      when: deletion_policy == 'IfEmpty'
