apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - https://raw.githubusercontent.com/metallb/metallb/v0.13.7/config/manifests/metallb-native.yaml
patches:
  # A strategic merge would replace the vendor's two tolerations, so this appends.
  - target: {kind: DaemonSet, name: speaker}
    patch: |
      - op: add
        path: /spec/template/spec/tolerations/-
        value: {effect: NoSchedule, key: example.com/some-taint, operator: Exists}
