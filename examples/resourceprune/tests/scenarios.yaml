kind: ScenarioSuite

cases:
  - name: the life of a schedule
    steps:
      - apply: ../config/samples/nightly.yaml
        expect:
          Resourceprune/nightly:
            conditions: {Ready: true}
        golden: golden/nightly.yaml

      - name: one schedule moves, and the others keep their defaults
        edit:
          Resourceprune/nightly:
            spec: {builds: {schedule: "0 4 * * *"}}
        expect:
          CronJob/cronjob-prune-resources-builds:
            spec: {schedule: "0 4 * * *"}
          CronJob/cronjob-prune-resources-deployments:
            spec: {schedule: "15 2 * * *"}

      - edit:
          Resourceprune/nightly:
            spec: {images: {keepYoungerThan: a week}}
        refused: spec.images.keepYoungerThan

      - name: the binding goes too, though no owner reference can reach it
        delete: Resourceprune/nightly
        absent: [ClusterRoleBinding/pruner-default, ServiceAccount/pruner, CronJob/cronjob-prune-images]

  - name: a schedule that is not cron's fails, until it is mended
    steps:
      - apply:
          apiVersion: resourceprune.cluster-ops.example.com/v1
          kind: Resourceprune
          metadata: {name: typo}
          spec: {images: {schedule: nightly}}
        fails: spec.schedule
        expect:
          Resourceprune/typo:
            conditions:
              Ready: {status: false, reason: RunFailed}
        absent: CronJob/cronjob-prune-images

      - edit:
          Resourceprune/typo:
            spec: {images: {schedule: "@daily"}}
        expect:
          Resourceprune/typo:
            conditions: {Ready: true}
          CronJob/cronjob-prune-images: {}
