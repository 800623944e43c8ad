- name: Look after the queue
  ansible.builtin.include_tasks: broker.yml
  when: not retaining

- name: Retain the queue, whether or not the broker answers
  when: retaining
  block:
    - name: Undo what a pending deletion had begun
      ansible.builtin.include_tasks: broker.yml
  rescue:
    - name: Let go without the broker
      ansible.builtin.debug:
        msg: "The queue {{ queue_name }} is retained, and its binding was not checked: {{ ansible_failed_result.msg }}"
