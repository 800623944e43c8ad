# What the API server does with each object. These cases need no cluster.
kind: SchemaSuite
crd: ../config/crd/[[ .Singular ]].yaml

base:
  apiVersion: [[ .Group ]]/[[ .Version ]]
  kind: "[[ .Kind ]]"
  metadata: {name: sample}

cases:
  - name: size-defaults-to-one
    object: {spec: {}}
    expect: accepted
    stored: {spec: {size: 1}}

  - name: size-is-never-negative
    object: {spec: {size: -1}}
    expect: rejected
    rule: minimum
    field: spec.size
