# What `oc adm prune` needs. Each resource binds its ServiceAccount to this role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: resourceprune-pruner
rules:
# Images, and everything that can still use one.
- {apiGroups: [image.openshift.io], resources: [images], verbs: [get, list, watch, delete]}
- {apiGroups: [image.openshift.io], resources: [imagestreams], verbs: [get, list, watch]}
- {apiGroups: [image.openshift.io], resources: [imagestreams/status], verbs: [update]}
- {apiGroups: [""], resources: [limitranges], verbs: [list]}
- {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [get, list]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list]}
# Builds.
- {apiGroups: [build.openshift.io], resources: [buildconfigs], verbs: [get, list]}
- {apiGroups: [build.openshift.io], resources: [builds], verbs: [get, list, delete]}
# Deployments, which are ReplicationControllers, and their deployer Pods.
- {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [get, list]}
- {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [get, list, delete]}
