kind: SchemaSuite
crd: ../config/crd

base:
  apiVersion: apps.labhub.io/v1
  kind: WebService
  metadata: {name: shop, namespace: crd-lab}

cases:
  - name: no-image
    object:
      spec: {replicas: 2}
    expect: rejected
    rule: required
    field: spec.image

  - name: bad-type
    object:
      spec: {image: nginx, replicas: three}
    expect: rejected
    rule: type
    field: spec.replicas
    message: must be of type integer

  - name: bad-tier
    object:
      spec: {image: nginx, tier: qa}
    expect: rejected
    rule: enum
    message: 'supported values: "dev", "stage", "prod"'

  - name: too-many
    object:
      spec: {image: nginx, replicas: 50}
    expect: rejected
    rule: maximum
    message: should be less than or equal to 10

  - name: cel-violation
    object:
      spec: {image: nginx, tier: prod, replicas: 1}
    expect: rejected
    rule: cel
    message: prod 계층은 복제본이 2개 이상이어야 합니다

  - name: defaulted
    object:
      spec: {image: nginx}
    expect: accepted
    rule: default
    stored:
      spec: {replicas: 1, tier: dev}

  - name: pruned
    object:
      spec: {image: nginx, bogus: true}
    expect: accepted
    rule: pruning
    warning: unknown field "spec.bogus"
    stored:
      spec: {bogus: null}

  - name: preserved
    object:
      spec:
        image: nginx
        extra: {custom: kept}
    expect: accepted
    rule: preserve-unknown-fields
    stored:
      spec:
        extra: {custom: kept}
