# operator_sdk.util's k8s_status and k8s_event.
- hosts: localhost
  gather_facts: false
  module_defaults:
    k8s_status: &gadget {api_version: modules.example.com/v1, kind: Gadget, name: g, namespace: "{{ ns }}"}
    k8s_event:
      name: told
      namespace: "{{ ns }}"
      message: hello
      involvedObject: {apiVersion: modules.example.com/v1, kind: Gadget, name: g, namespace: "{{ ns }}"}
  tasks:
    - k8s: {src: crd.yml}
    - {k8s: *gadget, register: gadget}
    - {k8s_status: {status: {camelCase: 1, items: [a, b]}}, register: set}
    - {k8s_status: {status: {items: [a]}}, register: subset}
    - {k8s_status: {status: {items: [a]}, replace_lists: true}, register: shortened}
    - k8s_status: {conditions: [{type: A, status: true, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: B, status: Unknown}]}
    - k8s_status: {conditions: [{type: A, status: "True", lastTransitionTime: "2021-01-01T00:00:00Z"}]}
      register: same
    - {k8s_status: {conditions: [{type: B, status: "False", reason: NotYet}]}, register: turned}
    - {k8s_status: {conditions: [{type: A, status: "True", message: reworded}]}, register: reworded}
    - {k8s_status: {conditions: [{type: A, status: "False"}]}, register: flipped}
    - {k8s_status: {conditions: [{type: B, status: "False", reason: not yet}]}, register: malformed, ignore_errors: true}
    - {k8s_status: {status: {only: this}, replace: true}, register: replaced}
    - {k8s_status: {name: none, status: {a: b}}, register: missing, ignore_errors: true}
    - {k8s_event: {reason: "{{ item }}"}, loop: [Same, Same, Other], register: events}
    - {k8s_event: {reason: Stamped, appendTimestamp: true}, register: stamped}
    - assert:
        that:
          - set.changed and set.result.status.camelCase == 1 and not subset.changed
          - shortened.result.status == dict(camelCase=1, items=['a'])
          - not same.changed
          - turned.result.status.conditions | map(attribute='status') | list == ['True', 'False']
          - turned.result.status.conditions[0].lastTransitionTime is match('2020')
          - turned.result.status.conditions[1].lastTransitionTime is match('20.*Z$')
          - reworded.changed and reworded.result.status.conditions[0].lastTransitionTime is match('2020')
          - flipped.result.status.conditions[0].lastTransitionTime is not match('2020')
          - malformed.msg is search('CamelCase') and missing.status == 404
          - replaced.result.status == dict(only='this')
          - events.results | map(attribute='result.count') | list == [1, 2, 1]
          - events.results[0].result.involvedObject.uid == gadget.result.metadata.uid
          - stamped.result.metadata.name is match('told[.].+')
