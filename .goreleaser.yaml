version: 2
project_name: reeve

builds:
  - id: reeve
    main: ./cmd/reeve
    binary: reeve
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    env: &env [CGO_ENABLED=0]
    flags: &flags [-trimpath]
    ldflags: &ldflags ["-s -w -X {{ .ModulePath }}/internal/version.release={{ .Tag }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - id: reeve-operator
    main: ./cmd/reeve-operator
    binary: reeve-operator-linux-{{ .Arch }}
    no_unique_dist_dir: true
    goos: [linux]
    goarch: [amd64, arm64, ppc64le, s390x]
    env: *env
    flags: *flags
    ldflags: *ldflags
    mod_timestamp: "{{ .CommitTimestamp }}"

# Every archive has all four Linux operators beside reeve, so `reeve build` needs no Go.
archives:
  - ids: [reeve]
    formats: [tar.gz]
    name_template: "reeve_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - src: dist/reeve-operator-linux-*
        strip_parent: true

checksum:
  name_template: checksums.txt

changelog:
  sort: asc
