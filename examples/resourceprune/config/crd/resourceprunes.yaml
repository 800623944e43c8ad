apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceprunes.resourceprune.cluster-ops.example.com
spec:
  group: resourceprune.cluster-ops.example.com
  names:
    kind: Resourceprune
    listKind: ResourcepruneList
    plural: resourceprunes
    singular: resourceprune
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Schedules OpenShift's `oc adm prune`. Its CronJobs have fixed names, so a namespace has one.
        type: object
        properties:
          # Each parent defaults to {}, so that the server fills in whatever a resource leaves out below it.
          spec:
            type: object
            default: {}
            properties:
              image:
                description: An image that has the oc command.
                type: string
                default: registry.example.com/openshift3/ose-cli
              imageVersion:
                description: That image's tag.
                type: string
                default: v3.11
              builds:
                description: The pruning of builds.
                type: object
                default: {}
                properties:
                  schedule:
                    description: When to prune, in cron's format.
                    type: string
                    maxLength: 100
                    default: "5 2 * * *"
                  keepYoungerThan:
                    description: Keep builds younger than this, such as 60m or 1h30m.
                    type: string
                    pattern: '^([0-9]+(h|m|s))+$'
                    default: 60m
                  keepComplete:
                    description: How many complete builds to keep for each BuildConfig.
                    type: integer
                    minimum: 0
                    default: 5
                  keepFailed:
                    description: How many failed builds to keep for each BuildConfig.
                    type: integer
                    minimum: 0
                    default: 1
                  pruneOrphans:
                    description: Also prune builds whose BuildConfig is gone.
                    type: boolean
                    default: true
              deployments:
                description: The pruning of deployments.
                type: object
                default: {}
                properties:
                  schedule:
                    description: When to prune, in cron's format.
                    type: string
                    maxLength: 100
                    default: "15 2 * * *"
                  keepYoungerThan:
                    description: Keep deployments younger than this, such as 60m or 1h30m.
                    type: string
                    pattern: '^([0-9]+(h|m|s))+$'
                    default: 60m
                  keepComplete:
                    description: How many complete deployments to keep for each DeploymentConfig.
                    type: integer
                    minimum: 0
                    default: 5
                  keepFailed:
                    description: How many failed deployments to keep for each DeploymentConfig.
                    type: integer
                    minimum: 0
                    default: 1
                  pruneOrphans:
                    description: Also prune deployments whose DeploymentConfig is gone.
                    type: boolean
                    default: true
              images:
                description: The pruning of images.
                type: object
                default: {}
                properties:
                  schedule:
                    description: When to prune, in cron's format.
                    type: string
                    maxLength: 100
                    default: "5 1 * * *"
                  keepYoungerThan:
                    description: Keep images younger than this, such as 60m or 1h30m.
                    type: string
                    pattern: '^([0-9]+(h|m|s))+$'
                    default: 1h0m0s
                  keepTagRevisions:
                    description: How many revisions of each tag to keep.
                    type: integer
                    minimum: 0
                    default: 3
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
