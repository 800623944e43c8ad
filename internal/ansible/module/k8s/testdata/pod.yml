# Commands, copies and logs, answered by stubs.yaml.
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/kubernetes.core.k8s: {namespace: "{{ ns }}", pod: db, name: db}
  tasks:
    - k8s: {kind: ServiceAccount}
    - k8s:
        kind: Pod
        wait: true
        definition: {spec: {serviceAccountName: db, containers: [{name: first, image: db}, {name: second, image: db}]}}
    - {k8s_exec: {command: psql -c 'select 1'}, register: first}
    - {k8s_exec: {command: psql, container: second}, register: second}
    - {k8s_exec: {command: "false"}, register: status, ignore_errors: true}
    - {k8s_exec: {command: "true", pod: none}, register: nobody, ignore_errors: true}
    - {k8s_cp: {content: hello, remote_path: /tmp/greeting}, register: content}
    - {k8s_cp: {local_path: list.yml, remote_path: /etc}, register: file}
    - {k8s_cp: {content: hello, remote_path: /tmp/greeting, container: second}, register: no_tar, ignore_errors: true}
    - k8s_cp: {state: from_pod, remote_path: /etc/motd, local_path: "{{ scratch }}"}
    - k8s_cp: {state: from_pod, remote_path: /etc/none, local_path: "{{ scratch }}/motd"}
      register: absent
      ignore_errors: true
    - {k8s_log: {container: first}, register: one}
    - {k8s_log: {all_containers: true}, register: both}
    - assert:
        that:
          - first.changed and first.rc == 0 and first.stdout == 'one\ntwo\n' and first.stderr_lines == ['note']
          - second.stdout_lines == ['second']
          - status.failed and status.rc == 3 and status.return_code == 3
          - nobody.msg is match('Failed to execute on pod none.*not found')
          - content.changed and file.changed and no_tar.failed
          - absent.msg is search('No such file') and lookup('file', scratch ~ '/motd') == 'welcome'
          - one.log_lines == ['a', 'b', ''] and both.log_lines == ['a', 'b', 'c', '']
