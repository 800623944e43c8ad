version: "2"
run:
  timeout: 30m
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, intrange, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        language-knows-no-kubernetes:
          files: ["**/internal/ansible/value/**", "**/internal/ansible/py/**", "**/internal/ansible/jinja/**", "**/internal/ansible/play/**"]
          deny:
            - {pkg: k8s.io, desc: the language knows nothing of Kubernetes}
            - {pkg: sigs.k8s.io, desc: the language knows nothing of Kubernetes}
            - {pkg: github.com/reeve/reeve/internal/kube, desc: the language knows nothing of Kubernetes}
        kubernetes-knows-no-ansible:
          files: ["**/internal/kube/**", "**/internal/crd/**", "**/internal/patch/**", "**/internal/manifest/**"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/ansible, desc: this package knows nothing of Ansible}
        # Imports go one way: cli, the commands, harness, operator, ansible, kube.
        nothing-imports-cli:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/cli, desc: cli calls the commands and is called by none}
        below-the-commands:
          files: ["**/internal/harness/**", "**/internal/operator/**", "**/internal/ansible/**", "**/internal/kube/**", "**/internal/project/**", "!$test"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/check, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/preview, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/dev, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/suite, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/inspect, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/compare, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/scaffold, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/release, desc: a command}
            - {pkg: github.com/reeve/reeve/internal/validate, desc: a command}
        below-harness:
          files: ["**/internal/operator/**", "**/internal/ansible/**", "**/internal/kube/**", "!$test"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/harness, desc: harness runs the operator}
        below-operator:
          files: ["**/internal/ansible/**", "**/internal/kube/**", "!$test"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/operator, desc: the operator runs roles}
        only-controlplane-links-the-servers:
          files: ["!**/internal/cluster/controlplane/**", "!**/internal/cluster/node/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only controlplane may link the control plane}
            - {pkg: go.etcd.io, desc: only controlplane may link etcd}
        only-main-links-controlplane:
          files: ["!**/internal/cluster/controlplane/**", "!**/cmd/reeve/**"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/cluster/controlplane, desc: take an embedded.Starter instead}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reeve/reeve]
