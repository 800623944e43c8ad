# Creating, patching, replacing and deleting one object.
- hosts: localhost
  gather_facts: false
  module_defaults:
    kubernetes.core.k8s: {namespace: "{{ ns }}", kind: ConfigMap, name: one}
  tasks:
    - {kubernetes.core.k8s: {definition: {data: {a: "1"}}}, check_mode: true, register: pretended}
    - {kubernetes.core.k8s: {state: patched, definition: {data: {a: "1"}}}, register: missing}
    - {kubernetes.core.k8s: {definition: {data: {a: "1"}}}, register: created}
    - {kubernetes.core.k8s: {definition: {data: {a: "1"}}}, register: same}
    - kubernetes.core.k8s: {definition: {data: {b: "2"}}, hidden_fields: [metadata.managedFields, metadata.resourceVersion]}
      diff: true
      register: patched
    - {kubernetes.core.k8s: {force: true, definition: {data: {c: "3"}}}, register: replaced}
    - {kubernetes.core.k8s: {definition: {metadata: {labels: {a: "not valid"}}}}, register: refused, ignore_errors: true}
    - {kubernetes.core.k8s: {state: absent, wait: true}, register: deleted}
    - {kubernetes.core.k8s: {state: absent}, register: gone}
    - assert:
        that:
          - pretended.changed and pretended.method == 'create'
          - not missing.changed and missing.result == {} and missing.warnings | length == 1
          - created.changed and created.method == 'create' and created.result.metadata.namespace == ns
          - not same.changed and same.method == 'update' and same.result == created.result
          - patched.changed and patched.result.data == dict(a='1', b='2')
          - patched.diff.after.data == dict(b='2') and 'managedFields' not in patched.result.metadata
          - replaced.changed and replaced.method == 'replace' and replaced.result.data == dict(c='3')
          - refused.reason == 'Unprocessable Entity' and refused.msg is match('Failed to patch object')
          - deleted.changed and deleted.method == 'delete' and deleted.result.status == 'Success'
          - deleted.result.details.kind == 'configmaps' and deleted.duration is number
          - not gone.changed and gone.result == {}
