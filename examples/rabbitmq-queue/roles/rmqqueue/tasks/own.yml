# Two resources may have bound a queue that neither created at the same moment.
# Each looks again after binding, so at least one sees the other.
- name: Look again
  ansible.builtin.import_tasks: look.yml

- name: Give way to whoever was quicker
  ansible.builtin.include_tasks: give_way.yml
  when: creator != me

- name: Record that this resource owns the queue
  ansible.builtin.include_tasks: record.yml
  vars:
    owner: "{{ me }}"
