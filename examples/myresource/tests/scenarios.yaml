# There is no operator here, so these are about the API server alone.
kind: ScenarioSuite
given: ../crd.yaml

cases:
  - name: the life of a resource
    steps:
      - apply: ../resource.yaml
        expect:
          MyResource/example:
            spec: {configField: defaultValue, numberField: 3}

      - edit:
          MyResource/example:
            spec: {numberField: 0}
        refused: should be greater than or equal to 1

      - name: a field that is removed gets its default again
        edit:
          MyResource/example:
            spec: {configField: null, enumField: Option3}
        expect:
          MyResource/example:
            spec: {configField: defaultValue, enumField: Option3}

      - delete: MyResource/example
        absent: MyResource/example
