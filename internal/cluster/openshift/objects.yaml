# What a role may expect to find on any OpenShift cluster.
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-console}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-ingress-operator}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-monitoring}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-operators}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-service-ca}}
---
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
spec: {channel: stable-4.20, clusterID: 00000000-0000-4000-8000-000000000000}
status:
  desired: {version: 4.20.0}
  history: [{state: Completed, version: 4.20.0, verified: true}]
  capabilities: {enabledCapabilities: [Build, Console, DeploymentConfig, Ingress, OperatorLifecycleManager]}
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "False"}]
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: kube-apiserver}
spec: {}
status:
  versions: [{name: operator, version: 4.20.0}, {name: raw-internal, version: 4.20.0}]
  conditions: [{type: Available, status: "True"}]
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: openshift-apiserver}
spec: {}
status:
  versions: [{name: operator, version: 4.20.0}, {name: openshift-apiserver, version: 4.20.0}]
  conditions: [{type: Available, status: "True"}]
---
apiVersion: config.openshift.io/v1
kind: Ingress
metadata: {name: cluster}
spec: {domain: apps.openshift.test}
---
apiVersion: config.openshift.io/v1
kind: DNS
metadata: {name: cluster}
spec: {baseDomain: openshift.test}
---
apiVersion: config.openshift.io/v1
kind: Console
metadata: {name: cluster}
spec: {}
status: {consoleURL: "https://console-openshift-console.apps.openshift.test"}
---
apiVersion: config.openshift.io/v1
kind: APIServer
metadata: {name: cluster}
spec: {audit: {profile: Default}}
---
apiVersion: config.openshift.io/v1
kind: Proxy
metadata: {name: cluster}
spec: {trustedCA: {name: ""}}
status: {}
---
apiVersion: config.openshift.io/v1
kind: Infrastructure
metadata: {name: cluster}
spec: {platformSpec: {type: None}}
status:
  apiServerURL: https://api.openshift.test:6443
  infrastructureName: reeve
  platform: None
  platformStatus: {type: None}
  controlPlaneTopology: SingleReplica
  infrastructureTopology: SingleReplica
---
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec: &network
  networkType: OVNKubernetes
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [10.96.0.0/16]
status: *network
---
apiVersion: operator.openshift.io/v1
kind: Console
metadata: {name: cluster}
spec: {managementState: Managed, plugins: []}
---
apiVersion: operator.openshift.io/v1
kind: DNS
metadata: {name: default}
spec: {}
status: {clusterDomain: cluster.local, clusterIP: 10.96.0.10}
---
apiVersion: operator.openshift.io/v1
kind: IngressController
metadata: {name: default, namespace: openshift-ingress-operator}
spec: {}
status: {domain: apps.openshift.test}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: restricted-v2}
allowPrivilegedContainer: false
runAsUser: {type: MustRunAsRange}
users: []
groups: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:openshift:scc:restricted-v2"}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [restricted-v2], verbs: [use]}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: nonroot-v2}
allowPrivilegedContainer: false
runAsUser: {type: MustRunAsNonRoot}
users: []
groups: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:openshift:scc:nonroot-v2"}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [nonroot-v2], verbs: [use]}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: nonroot}
allowPrivilegedContainer: false
runAsUser: {type: MustRunAsNonRoot}
users: []
groups: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:openshift:scc:nonroot"}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [nonroot], verbs: [use]}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: anyuid}
allowPrivilegedContainer: false
runAsUser: {type: RunAsAny}
users: []
groups: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:openshift:scc:anyuid"}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [anyuid], verbs: [use]}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: privileged}
allowPrivilegedContainer: true
runAsUser: {type: RunAsAny}
users: []
groups: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:openshift:scc:privileged"}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]}
