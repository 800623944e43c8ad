# The three-way merge, its record, and names with a hash.
- hosts: localhost
  gather_facts: false
  module_defaults:
    kubernetes.core.k8s: {namespace: "{{ ns }}"}
  tasks:
    - kubernetes.core.k8s:
        apply: true
        definition:
          kind: Service
          metadata: {name: web, labels: {old: x, kept: x}, annotations: {note: é}}
          spec: {ports: [{name: a, port: 80, targetPort: 8080}, {name: b, port: 81}]}
      register: first
    - kubernetes.core.k8s:
        definition: {kind: Service, metadata: {name: web, labels: {other: x}}, spec: {ports: [{name: c, port: 82}]}}
    - kubernetes.core.k8s: &second
        apply: true
        definition:
          kind: Service
          metadata: {name: web, labels: {kept: y}}
          spec: {ports: [{name: a, port: 80}]}
      register: second
    - {kubernetes.core.k8s: *second, register: again}
    - kubernetes.core.k8s:
        append_hash: true
        definition: {kind: Secret, metadata: {name: key}, data: {b: Yg==, a: YQ==}}
      register: hashed
    - assert:
        that:
          - first.method == 'apply' and first.changed
          - record | hash('sha1') == expected | hash('sha1')
          - second.result.metadata.labels == dict(kept='y', other='x')
          - second.result.metadata.annotations | length == 1
          - second.result.spec.ports | map(attribute='targetPort') | list == [80, 82]
          - second.changed and not again.changed
          - hashed.result.metadata.name == 'key-g7ccg47476'
      vars:
        record: "={{ first.result.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration'] | replace(ns, 'NS') }}"
        expected: '={"apiVersion":"v1","kind":"Service","metadata":{"annotations":{"note":"\u00e9"},"labels":{"kept":"x","old":"x"},"name":"web","namespace":"NS"},"spec":{"ports":[{"name":"a","port":80,"targetPort":8080},{"name":"b","port":81}]}}'
