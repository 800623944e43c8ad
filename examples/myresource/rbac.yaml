apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: myresource-editor
rules:
  - apiGroups: [example.com]
    resources: [myresources]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: myresource-editor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: myresource-editor
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: editor
