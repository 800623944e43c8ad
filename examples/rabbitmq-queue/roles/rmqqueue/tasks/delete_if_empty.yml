# Without `force`, rabbitmq_queue fails rather than delete a message. In check mode it only finds that out.
- name: Delete the queue if it is empty
  block:
    # The broker has no guard for these types, and their counts lag.
    - name: Stop the flow into a quorum queue or stream
      when: type != 'classic'
      block:
        - name: Check that the queue seems idle
          community.rabbitmq.rabbitmq_queue: {name: "{{ queue_name }}", state: absent, statistics_lag: 1}
          check_mode: true

        - name: Unbind it
          ansible.builtin.include_tasks: unbind.yml
          vars:
            unwanted: "{{ own_bindings }}"

        - name: Check that it stays empty until the counts have caught up
          community.rabbitmq.rabbitmq_queue: {name: "{{ queue_name }}", state: absent, statistics_lag: "{{ statistics_lag }}"}
          check_mode: true

        - name: Read the resource again, as its policy may have changed meanwhile
          kubernetes.core.k8s_info:
            api_version: rabbitmq.example.com/v1
            kind: RmqQueue
            namespace: "{{ ansible_operator_meta.namespace }}"
            name: "{{ queue_name }}"
          register: latest

        - name: Start over with the new policy
          ansible.builtin.fail:
            msg: the deletion policy has changed
          when: latest.resources[0].spec.deletionPolicy | default('') != 'IfEmpty'

        - name: Look again, as the queue may have been replaced meanwhile
          ansible.builtin.include_tasks: look.yml

    - name: Delete the queue
      community.rabbitmq.rabbitmq_queue: {name: "{{ queue_name }}", state: absent, statistics_lag: 0}
      when: creator == me

  rescue:
    - name: Look at what is left
      ansible.builtin.import_tasks: look.yml

    - name: Keep the queue bound while it waits
      ansible.builtin.include_tasks: bind.yml
      when: creator == me

    - name: Wait
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg }}. To stop waiting, set spec.deletionPolicy to Retain or Delete"
