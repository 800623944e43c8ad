kind: ScenarioSuite

cases:
  - name: the playbook adds a toleration and keeps upstream's
    stubs:
      http:
        - url: /metallb-native\.yaml$
          body: |
            apiVersion: v1
            kind: Namespace
            metadata: {name: metallb-system}
            ---
            apiVersion: apps/v1
            kind: DaemonSet
            metadata: {name: speaker, namespace: metallb-system}
            spec:
              selector: {matchLabels: {component: speaker}}
              template:
                metadata: {labels: {component: speaker}}
                spec:
                  containers: [{name: speaker, image: speaker}]
                  tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
    steps:
      - apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: metallb, labels: {install: metallb}}
        expect:
          DaemonSet/metallb-system/speaker:
            spec:
              template:
                spec:
                  tolerations:
                    - key: node-role.kubernetes.io/control-plane
                    - {key: example.com/some-taint, effect: NoSchedule}
