# Written by `reeve test --update`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    operator-sdk/primary-resource: default/nightly
    operator-sdk/primary-resource-type: Resourceprune.resourceprune.cluster-ops.example.com
  name: pruner-default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: resourceprune-pruner
subjects:
- kind: ServiceAccount
  name: pruner
  namespace: default
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: cronjob-prune-images
  namespace: default
  ownerReferences:
  - apiVersion: resourceprune.cluster-ops.example.com/v1
    kind: Resourceprune
    name: nightly
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: {}
    spec:
      template:
        metadata: {}
        spec:
          containers:
          - command:
            - oc
            - adm
            - prune
            - images
            - --keep-younger-than=1h0m0s
            - --keep-tag-revisions=7
            - --confirm
            image: registry.example.com/openshift3/ose-cli:v3.11
            imagePullPolicy: IfNotPresent
            name: cronjob-prune-images
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          serviceAccount: pruner
          serviceAccountName: pruner
          terminationGracePeriodSeconds: 30
  schedule: 30 3 * * *
  successfulJobsHistoryLimit: 5
  suspend: false
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: cronjob-prune-resources-builds
  namespace: default
  ownerReferences:
  - apiVersion: resourceprune.cluster-ops.example.com/v1
    kind: Resourceprune
    name: nightly
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: {}
    spec:
      template:
        metadata: {}
        spec:
          containers:
          - command:
            - oc
            - adm
            - prune
            - builds
            - --keep-younger-than=60m
            - --keep-complete=5
            - --keep-failed=1
            - --orphans
            - --confirm
            image: registry.example.com/openshift3/ose-cli:v3.11
            imagePullPolicy: IfNotPresent
            name: cronjob-prune-resources-builds
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          serviceAccount: pruner
          serviceAccountName: pruner
          terminationGracePeriodSeconds: 30
  schedule: 5 2 * * *
  successfulJobsHistoryLimit: 5
  suspend: false
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: cronjob-prune-resources-deployments
  namespace: default
  ownerReferences:
  - apiVersion: resourceprune.cluster-ops.example.com/v1
    kind: Resourceprune
    name: nightly
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: {}
    spec:
      template:
        metadata: {}
        spec:
          containers:
          - command:
            - oc
            - adm
            - prune
            - deployments
            - --keep-younger-than=60m
            - --keep-complete=5
            - --keep-failed=1
            - --orphans
            - --confirm
            image: registry.example.com/openshift3/ose-cli:v3.11
            imagePullPolicy: IfNotPresent
            name: cronjob-prune-resources-deployments
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          serviceAccount: pruner
          serviceAccountName: pruner
          terminationGracePeriodSeconds: 30
  schedule: 15 2 * * *
  successfulJobsHistoryLimit: 5
  suspend: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pruner
  namespace: default
  ownerReferences:
  - apiVersion: resourceprune.cluster-ops.example.com/v1
    kind: Resourceprune
    name: nightly
