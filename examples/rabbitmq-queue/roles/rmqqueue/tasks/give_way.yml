# Fails if another RmqQueue that still exists has the better claim:
#   - it created the queue;
#   - it has recorded itself as the owner, which also holds while the queue or its binding is missing;
#   - it has bound the queue, and this resource has not recorded itself as the owner.
- name: Find the resources that have marked the queue
  kubernetes.core.k8s_info:
    api_version: rabbitmq.example.com/v1
    kind: RmqQueue
    namespace: "{{ item.split('/')[0] }}"
    name: "{{ queue_name }}"
  loop: "{{ ([creator] + binders + [recorded_owner]) | select('match', '[a-z0-9-]+/[0-9a-f-]+$') | reject('eq', me) | unique | list }}"
  register: claims

- name: Start without a rival
  ansible.builtin.set_fact:
    rival: ""

- name: Pick the first whose claim holds
  ansible.builtin.set_fact:
    rival: "{{ claim.item }}"
  loop: "{{ claims.results }}"
  loop_control:
    loop_var: claim
    label: "{{ claim.item }}"
  when:
    - not rival
    - claim.resources and claim.item.endswith('/' ~ claim.resources[0].metadata.uid)
    - >-
      claim.item == creator
      or claim.item == claim.resources[0].status.owner | default('')
      or claim.item in binders and recorded_owner != me

- name: Give way
  when: rival != ''
  block:
    - name: Remember the owner
      ansible.builtin.include_tasks: record.yml
      vars:
        owner: "{{ rival }}"
      when: recorded_owner != rival

    - name: Withdraw this resource's bindings
      ansible.builtin.include_tasks: unbind.yml
      vars:
        unwanted: "{{ own_bindings }}"

    - name: Leave the queue to its owner
      ansible.builtin.fail:
        msg: the queue {{ queue_name }} in vhost {{ vhost }} is owned by the RmqQueue {{ rival.split('/')[0] }}/{{ queue_name }}
