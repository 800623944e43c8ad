# What TestBuiltinKindsAgreeWithTheServer installs on the server, and gives reeve among the inputs.
apiVersion: v1
kind: Namespace
metadata:
  name: with-policies
  labels: {pod-security.kubernetes.io/enforce: baseline, policies: apply}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: with-policies}, data: {replicas: "2"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: mark}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps, deployments]}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: "Object{metadata: Object.metadata{annotations: {'marked': 'yes'}}}"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: mark}
spec: {policyName: mark, matchResources: {namespaceSelector: {matchLabels: {policies: apply}}, objectSelector: {matchLabels: {team: a}}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: few-replicas}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets]}]
  validations: [{expression: object.spec.replicas <= int(params.data.replicas)}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: few-replicas}
spec:
  policyName: few-replicas
  validationActions: [Deny]
  paramRef: {name: limits, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {policies: apply}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: second-version}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [autoscaling], apiVersions: [v2], operations: [CREATE, UPDATE], resources: ["horizontalpodautoscalers"]}]
  validations: [{expression: "!has(object.spec.metrics)", message: has metrics}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: second-version}
spec:
  policyName: second-version
  validationActions: [Warn]
  matchResources: {namespaceSelector: {matchLabels: {policies: apply}}}
