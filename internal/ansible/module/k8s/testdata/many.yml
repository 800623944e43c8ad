# Every shape of a definition, and reading and deleting by label.
- hosts: localhost
  gather_facts: false
  module_defaults:
    kubernetes.core.k8s: {namespace: "{{ ns }}"}
    kubernetes.core.k8s_info: {namespace: "{{ ns }}"}
  tasks:
    - kubernetes.core.k8s: {definition: "{{ lookup('template', 'pair.yml.j2') }}", label_selectors: [side=left]}
      register: filtered
    - kubernetes.core.k8s:
        template: [pair.yml.j2, {path: brackets.yml.j2, variable_start_string: "[[", variable_end_string: "]]"}]
      register: templated
    - {kubernetes.core.k8s: {src: list.yml}, register: listed}
    - {kubernetes.core.k8s: {definition: "---\n"}, register: nothing}
    - kubernetes.core.k8s:
        continue_on_error: true
        definition: [{kind: NoSuchKind, metadata: {name: x}}, {kind: cm, metadata: {generateName: made-}}]
      register: partly
    - {kubernetes.core.k8s_info: {kind: configmaps, label_selectors: [pair], field_selectors: [metadata.name!=left]}, register: selected}
    - {kubernetes.core.k8s_info: {kind: ConfigMap, name: none}, register: missing}
    - {kubernetes.core.k8s_info: {kind: Route, api_version: route.openshift.io/v1}, register: unknown}
    - {kubernetes.core.k8s: {kind: ConfigMap, state: absent, label_selectors: [pair]}, register: deleted}
    - assert:
        that:
          - filtered.result.results | map(attribute='changed') | list == [true, false]
          - filtered.result.results[1].msg is search('filtered by label_selectors')
          - templated.result.results | map(attribute='changed') | list == [false, true, true]
          - templated.result.results[2].result.data.sum == '3'
          - listed.changed and listed.result.results | map(attribute='result.metadata.name') | list == ['first', 'second']
          - not nothing.changed and nothing.result.results == []
          - partly.result.results[0].error.msg is match('Failed to find exact match for v1.NoSuchKind')
          - partly.result.results[1].result.metadata.name is match('made-.+')
          - selected.api_found and selected.resources | map(attribute='metadata.name') | list == ['right']
          - selected.resources[0].kind == 'ConfigMap'
          - missing.api_found and missing.resources == []
          - not unknown.api_found and unknown.resources == []
          - deleted.changed and query('kubernetes.core.k8s', kind='ConfigMap', namespace=ns, label_selector='pair') == []
          - lookup('kubernetes.core.k8s', kind='ConfigMap', namespace=ns, resource_name='first').metadata.name == 'first'
          - lookup('kubernetes.core.k8s', cluster_info='api_groups')[:3] == ['', 'apiregistration.k8s.io', 'apps']
          - lookup('kubernetes.core.k8s', cluster_info='version').kubernetes.major == '1'
