# A version without a group finds the one group that has the kind.
- hosts: localhost
  gather_facts: false
  tasks:
    - k8s: {definition: {apiVersion: v1, kind: Role, metadata: {name: reader, namespace: "{{ ns }}"}}}
      register: created
    - k8s: {kind: Role, name: reader, namespace: "{{ ns }}", definition: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}}
      register: patched
    - {k8s: {kind: Role, name: applied, namespace: "{{ ns }}", apply: true}, register: applied}
    - {k8s: {kind: Role, name: applied, namespace: "{{ ns }}", apply: true}, register: reapplied}
    - {k8s_info: {kind: roles, namespace: "{{ ns }}"}, register: listed}
    - {k8s_info: {kind: HorizontalPodAutoscaler, api_version: v2, namespace: "{{ ns }}"}, register: second}
    - {k8s_info: {kind: Deployment, api_version: v2, namespace: "{{ ns }}"}, register: unserved}
    - {k8s: {kind: CronJob, api_version: v1beta1, name: old, namespace: "{{ ns }}", state: absent}, register: removed}
    - assert:
        that:
          - created.result.apiVersion == 'rbac.authorization.k8s.io/v1' and patched.changed
          - applied.changed and not reapplied.changed and listed.resources | length == 2
          - second.api_found and not unserved.api_found and not removed.changed
          - lookup('k8s', kind='Role', namespace=ns, resource_name='reader').rules | length == 1
