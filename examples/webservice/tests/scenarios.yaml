kind: ScenarioSuite

cases:
  - name: the life of a service
    steps:
      - apply: ../config/samples/shop.yaml
        expect:
          WebService/shop:
            conditions: {Ready: true}
          Deployment/shop:
            spec: {replicas: 2}
            conditions: {Available: true}
        golden: golden/shop.yaml

      - name: promote it
        edit:
          WebService/shop:
            spec: {tier: prod, replicas: 3}
        expect:
          Deployment/shop:
            spec:
              replicas: 3
              template: {metadata: {labels: {apps.labhub.io/tier: prod}}}

      - name: prod keeps two replicas
        edit:
          WebService/shop:
            spec: {replicas: 1}
        refused: prod 계층은 복제본이 2개 이상이어야 합니다
        expect:
          Deployment/shop:
            spec: {replicas: 3}

      - delete: WebService/shop
        absent: [Deployment/shop, Service/shop]

  - name: an edit by hand is undone
    steps:
      - apply: ../config/samples/shop.yaml
      - edit:
          Deployment/shop:
            spec: {replicas: 9}
        expect:
          Deployment/shop:
            spec: {replicas: 2}
