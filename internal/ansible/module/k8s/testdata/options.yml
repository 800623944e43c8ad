# Server-side apply, validation, deletion's options, JSON patches and the old names.
- hosts: localhost
  gather_facts: false
  module_defaults:
    k8s: {namespace: "{{ ns }}", kind: ConfigMap}
  tasks:
    - k8s: {name: shared, apply: true, server_side_apply: {field_manager: one}, definition: {data: {k: "1"}}}
    - k8s: {name: shared, apply: true, server_side_apply: {field_manager: two}, definition: {data: {k: "2"}}}
      register: conflict
      ignore_errors: true
    - k8s: {name: shared, apply: true, server_side_apply: {field_manager: two, force_conflicts: true}, definition: {data: {k: "2"}}}
      register: forced
    - k8s: {name: ports, apply: true, definition: {data: {8080: web, a: b}}}
      register: numbered
    - {k8s: {name: odd, validate: {fail_on_error: true}, definition: {dta: {}}}, register: strict, ignore_errors: true}
    - {k8s: {name: odd, validate: {fail_on_error: false}, definition: {dta: {}}}, register: lax}
    - k8s: {name: odd, state: absent, delete_options: {preconditions: {uid: other}}}
      register: guarded
      ignore_errors: true
    - {k8s: {name: odd, state: absent}, check_mode: true, register: pretended}
    - k8s_json_patch: {namespace: "{{ ns }}", kind: ConfigMap, name: shared, patch: [{op: move, from: /data/k, path: /data/m}]}
      register: moved
    - {community.kubernetes.k8s_facts: {namespace: "{{ ns }}", kind: ConfigMap, name: odd}, register: old}
    - {k8s_info: {namespace: "{{ ns }}", kind: ConfigMap, name: never, wait: true, wait_timeout: 1}, register: never}
    - {k8s_info: {kind: ConfigMap, name: odd}, register: nowhere}
    - {k8s: {namespace: "", name: lost}, register: lost, ignore_errors: true}
    - {k8s: {state: absent, delete_all: true}, register: swept}
    - {k8s_cluster_info: {}, register: cluster}
    - assert:
        that:
          - conflict.status == 409 and forced.changed and forced.result.data.k == '2'
          - numbered.result.data['8080'] == 'web'
          - strict.failed and 'dta' in strict.msg and lax.changed and 'dta' in lax.warnings[0]
          - guarded.reason == 'Conflict' and pretended.changed and old.resources | length == 1
          - moved.changed and moved.result.data == dict(m='2')
          - never.resources == [] and nowhere.resources == []
          - lost.msg is search('Namespace is required for v1.ConfigMap')
          - swept.changed and query('k8s', kind='ConfigMap', namespace=ns, resource_name='shared') == []
          - cluster.apis['apps/v1'].Deployment.short_names == ['deploy'] and cluster.apis.v1.Pod.namespaced
          - cluster.version.server.kubernetes.major == '1' and cluster.connection.host is match('https')
