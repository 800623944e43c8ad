# What the operator does, step by step, on an embedded cluster.
kind: ScenarioSuite

cases:
  - name: [[ .Singular ]]-follows-its-resource
    steps:
      - apply: ../config/samples/[[ .Singular ]].yaml
        expect:
          [[ .Kind ]].[[ .Group ]]/sample:
            conditions: {Ready: true}
          Deployment.apps/sample-[[ .Singular ]]:
            spec: {replicas: 2}

      - edit:
          [[ .Kind ]].[[ .Group ]]/sample:
            spec: {size: 3}
        expect:
          Deployment.apps/sample-[[ .Singular ]]:
            spec: {replicas: 3}

      - edit:
          [[ .Kind ]].[[ .Group ]]/sample:
            spec: {size: -1}
        refused: should be greater than or equal to 0

      - delete: [[ .Kind ]].[[ .Group ]]/sample
        absent: Deployment.apps/sample-[[ .Singular ]]
