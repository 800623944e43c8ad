# What a write says of itself, and manifests that only kubectl's rules can read.
- hosts: localhost
  gather_facts: false
  module_defaults:
    k8s: {namespace: "{{ ns }}", kind: ConfigMap, name: notes}
  tasks:
    - {k8s: {definition: {data: {a: "1"}}}, diff: true, register: made}
    - {k8s: {definition: {data: {a: "2"}}, hidden_fields: [data.a, metadata.managedFields]}, register: hidden}
    - {k8s: {definition: {data: {b: "1"}}, hidden_fields: [data.a, metadata.managedFields]}, register: shown}
    - k8s:
        definition: |
          data:
            sign: =
            shift: <<
            day: 2024-13-45
      register: plain
    - k8s: {definition: {data: {b: "1"}}, apply: true, server_side_apply: {field_manager: "{{ item }}"}}
      loop: [first, second, second]
      register: managers
    - {k8s: {impersonate_user: nobody, impersonate_groups: [none]}, register: refused, ignore_errors: true}
    - {k8s: {state: absent, hidden_fields: [status]}, register: gone}
    - assert:
        that:
          - made.changed and made.diff is undefined
          - not hidden.changed and shown.changed
          - plain.result.data == dict(a='2', b='1', sign='=', shift='<<', day='2024-13-45')
          - managers.results | map(attribute='changed') | list == [true, true, false]
          - gone.changed and 'status' not in gone.result
          - refused.reason == 'Forbidden' and 'nobody' in refused.msg
