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
          files: ["**/internal/ansible/value/**", "**/internal/ansible/jinja/**", "**/internal/ansible/play/**"]
          deny:
            - {pkg: k8s.io, desc: the language knows nothing of Kubernetes}
            - {pkg: sigs.k8s.io, desc: the language knows nothing of Kubernetes}
            - {pkg: github.com/reeve/reeve/internal/kube, desc: the language knows nothing of Kubernetes}
        kubernetes-knows-no-ansible:
          files: ["**/internal/kube/**", "**/internal/crd/**", "**/internal/patch/**", "**/internal/manifest/**"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/ansible, desc: this package knows nothing of Ansible}
        only-devcluster-links-the-servers:
          files: ["!**/internal/devcluster/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only devcluster may link the control plane}
            - {pkg: go.etcd.io, desc: only devcluster may link etcd}
        only-main-links-devcluster:
          files: ["!**/internal/devcluster/**", "!**/cmd/reeve/**"]
          deny:
            - {pkg: github.com/reeve/reeve/internal/devcluster, desc: take an embedded.Starter instead}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reeve/reeve]
