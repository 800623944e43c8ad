# What the first release (dff4684) stored, in format version 1, as kubectl printed it. Never change it.
apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      reeve.dev/inventory: '{"version":1,"owner":"ecc3d7d9-8883-4a60-9867-b2ddec8e2cbb","objects":[{"apiVersion":"v1","kind":"ConfigMap","namespace":"v1ns","name":"tenant-one","uid":"3006f703-7a4d-4c80-aa9c-f30a0b4a0da2"},{"apiVersion":"v1","kind":"ConfigMap","namespace":"v1ns","name":"tenant-two","uid":"a623d8f1-bc73-4dee-b59a-c9c125e0fb2d"}]}'
    creationTimestamp: "2026-12-29T18:16:46Z"
    labels:
      for: v1ns
      kubernetes.io/metadata.name: v1ns
    name: v1ns
    resourceVersion: "226"
    uid: ecc3d7d9-8883-4a60-9867-b2ddec8e2cbb
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1grp.example.com/v1
  kind: Widget
  metadata:
    annotations:
      reeve.dev/immutable: '{"version":1,"owner":"1096dbe5-71c0-4e16-8913-944f97164f34","fields":{"spec.fixed":"de5f2cbf4c10a0d146f2a671aac363e8640fefc469ad42ac25364f19e4bc194f"}}'
      reeve.dev/inventory: '{"version":1,"owner":"1096dbe5-71c0-4e16-8913-944f97164f34","objects":[{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","name":"v1ns-a","uid":"d905b7a5-fde0-4fdc-955a-ddc05b73a495","finalize":true},{"apiVersion":"v1","kind":"ConfigMap","namespace":"v1ns","name":"disowned","uid":"6127e287-4933-4778-8863-1e5e34e81ac9","disowned":true},{"apiVersion":"v1","kind":"ConfigMap","namespace":"v1ns","name":"dropped","uid":"3ec322b4-c93b-4865-809b-fc4353fa5e73"},{"apiVersion":"v1","kind":"ConfigMap","namespace":"v1ns","name":"kept","uid":"84990bb8-5c44-4272-983d-5260153398af"},{"apiVersion":"v1","kind":"ConfigMap","namespace":"v1ns","name":"shared","uid":"cba78103-1cf7-4112-85c1-fa4a11968659"},{"apiVersion":"v1","kind":"Secret","namespace":"v1ns","name":"data","uid":"9f92d19d-8654-4f59-bb50-1d7fe72bc748"}]}'
    creationTimestamp: "2026-12-29T18:16:50Z"
    finalizers:
    - reeve.dev/prune
    generation: 1
    name: a
    namespace: v1ns
    resourceVersion: "242"
    uid: 1096dbe5-71c0-4e16-8913-944f97164f34
  spec:
    clusterRoles:
    - a
    disowned:
    - disowned
    fixed: first
    maps:
    - kept
    - dropped
    - shared
    - disowned
    secrets:
    - data
  status:
    conditions:
    - ansibleResult:
        changed: 4
        completion: "2026-12-29T18:16:50.984692+00:00"
        failures: 0
        ok: 4
        skipped: 0
      lastTransitionTime: "2026-12-29T18:16:50Z"
      message: Awaiting next reconciliation
      observedGeneration: 1
      reason: Successful
      status: "True"
      type: Running
    - lastTransitionTime: "2026-12-29T18:16:50Z"
      message: Last reconciliation succeeded
      observedGeneration: 1
      reason: Successful
      status: "True"
      type: Successful
    - lastTransitionTime: "2026-12-29T18:16:50Z"
      message: ""
      observedGeneration: 1
      reason: ""
      status: "False"
      type: Failure
    - lastTransitionTime: "2026-12-29T18:16:50Z"
      message: Last reconciliation succeeded
      observedGeneration: 1
      reason: RunSucceeded
      status: "True"
      type: Ready
    observedGeneration: 1
- apiVersion: v1grp.example.com/v1
  kind: Widget
  metadata:
    annotations:
      reeve.dev/immutable: '{"version":1,"owner":"c3238026-ff7e-4e32-ac34-9f5a282fa482","fields":{"spec.fixed":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"}}'
      reeve.dev/inventory: '{"version":1,"owner":"c3238026-ff7e-4e32-ac34-9f5a282fa482","objects":[{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","name":"v1ns-b","uid":"43a76bf7-3c8a-4643-a778-d5d7f09aa2f9","finalize":true},{"apiVersion":"v1","kind":"ConfigMap","namespace":"v1ns","name":"shared","uid":"cba78103-1cf7-4112-85c1-fa4a11968659"}]}'
    creationTimestamp: "2026-12-29T18:16:52Z"
    finalizers:
    - reeve.dev/prune
    generation: 1
    name: b
    namespace: v1ns
    resourceVersion: "250"
    uid: c3238026-ff7e-4e32-ac34-9f5a282fa482
  spec:
    clusterRoles:
    - b
    maps:
    - shared
  status:
    conditions:
    - ansibleResult:
        changed: 1
        completion: "2026-12-29T18:16:52.510738+00:00"
        failures: 0
        ok: 2
        skipped: 2
      lastTransitionTime: "2026-12-29T18:16:52Z"
      message: Awaiting next reconciliation
      observedGeneration: 1
      reason: Successful
      status: "True"
      type: Running
    - lastTransitionTime: "2026-12-29T18:16:52Z"
      message: Last reconciliation succeeded
      observedGeneration: 1
      reason: Successful
      status: "True"
      type: Successful
    - lastTransitionTime: "2026-12-29T18:16:52Z"
      message: ""
      observedGeneration: 1
      reason: ""
      status: "False"
      type: Failure
    - lastTransitionTime: "2026-12-29T18:16:52Z"
      message: Last reconciliation succeeded
      observedGeneration: 1
      reason: RunSucceeded
      status: "True"
      type: Ready
    observedGeneration: 1
- apiVersion: v1
  data:
    a: b
  kind: ConfigMap
  metadata:
    annotations:
      wanted-by.reeve.dev/1096dbe5-71c0-4e16-8913-944f97164f34: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"a"}'
    creationTimestamp: "2026-12-29T18:16:50Z"
    name: kept
    namespace: v1ns
    ownerReferences:
    - apiVersion: v1grp.example.com/v1
      kind: Widget
      name: a
      uid: 1096dbe5-71c0-4e16-8913-944f97164f34
    resourceVersion: "232"
    uid: 84990bb8-5c44-4272-983d-5260153398af
- apiVersion: v1
  data:
    a: b
  kind: ConfigMap
  metadata:
    annotations:
      wanted-by.reeve.dev/1096dbe5-71c0-4e16-8913-944f97164f34: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"a"}'
    creationTimestamp: "2026-12-29T18:16:50Z"
    name: dropped
    namespace: v1ns
    ownerReferences:
    - apiVersion: v1grp.example.com/v1
      kind: Widget
      name: a
      uid: 1096dbe5-71c0-4e16-8913-944f97164f34
    resourceVersion: "233"
    uid: 3ec322b4-c93b-4865-809b-fc4353fa5e73
- apiVersion: v1
  data:
    a: b
  kind: ConfigMap
  metadata:
    annotations:
      wanted-by.reeve.dev/1096dbe5-71c0-4e16-8913-944f97164f34: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"a"}'
      wanted-by.reeve.dev/c3238026-ff7e-4e32-ac34-9f5a282fa482: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"b"}'
    creationTimestamp: "2026-12-29T18:16:50Z"
    name: shared
    namespace: v1ns
    ownerReferences:
    - apiVersion: v1grp.example.com/v1
      kind: Widget
      name: a
      uid: 1096dbe5-71c0-4e16-8913-944f97164f34
    - apiVersion: v1grp.example.com/v1
      kind: Widget
      name: b
      uid: c3238026-ff7e-4e32-ac34-9f5a282fa482
    resourceVersion: "247"
    uid: cba78103-1cf7-4112-85c1-fa4a11968659
- apiVersion: v1
  data:
    a: b
  kind: ConfigMap
  metadata:
    annotations:
      wanted-by.reeve.dev/1096dbe5-71c0-4e16-8913-944f97164f34: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"a"}'
    creationTimestamp: "2026-12-29T18:16:50Z"
    name: disowned
    namespace: v1ns
    resourceVersion: "240"
    uid: 6127e287-4933-4778-8863-1e5e34e81ac9
- apiVersion: v1
  kind: ConfigMap
  metadata:
    annotations:
      wanted-by.reeve.dev/ecc3d7d9-8883-4a60-9867-b2ddec8e2cbb: '{"apiVersion":"v1","kind":"Namespace","name":"v1ns"}'
    creationTimestamp: "2026-12-29T18:16:47Z"
    name: tenant-one
    namespace: v1ns
    ownerReferences:
    - apiVersion: v1
      kind: Namespace
      name: v1ns
      uid: ecc3d7d9-8883-4a60-9867-b2ddec8e2cbb
    resourceVersion: "224"
    uid: 3006f703-7a4d-4c80-aa9c-f30a0b4a0da2
- apiVersion: v1
  kind: ConfigMap
  metadata:
    annotations:
      wanted-by.reeve.dev/ecc3d7d9-8883-4a60-9867-b2ddec8e2cbb: '{"apiVersion":"v1","kind":"Namespace","name":"v1ns"}'
    creationTimestamp: "2026-12-29T18:16:47Z"
    name: tenant-two
    namespace: v1ns
    ownerReferences:
    - apiVersion: v1
      kind: Namespace
      name: v1ns
      uid: ecc3d7d9-8883-4a60-9867-b2ddec8e2cbb
    resourceVersion: "225"
    uid: a623d8f1-bc73-4dee-b59a-c9c125e0fb2d
- apiVersion: v1
  kind: Secret
  metadata:
    annotations:
      wanted-by.reeve.dev/1096dbe5-71c0-4e16-8913-944f97164f34: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"a"}'
    creationTimestamp: "2026-12-29T18:16:50Z"
    name: data
    namespace: v1ns
    ownerReferences:
    - apiVersion: v1grp.example.com/v1
      kind: Widget
      name: a
      uid: 1096dbe5-71c0-4e16-8913-944f97164f34
    resourceVersion: "237"
    uid: 9f92d19d-8654-4f59-bb50-1d7fe72bc748
  type: Opaque
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      operator-sdk/primary-resource: v1ns/a
      operator-sdk/primary-resource-type: Widget.v1grp.example.com
      wanted-by.reeve.dev/1096dbe5-71c0-4e16-8913-944f97164f34: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"a"}'
    creationTimestamp: "2026-12-29T18:16:50Z"
    name: v1ns-a
    resourceVersion: "239"
    uid: d905b7a5-fde0-4fdc-955a-ddc05b73a495
  rules: null
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      operator-sdk/primary-resource: v1ns/b
      operator-sdk/primary-resource-type: Widget.v1grp.example.com
      wanted-by.reeve.dev/c3238026-ff7e-4e32-ac34-9f5a282fa482: '{"apiVersion":"v1grp.example.com/v1","kind":"Widget","namespace":"v1ns","name":"b"}'
    creationTimestamp: "2026-12-29T18:16:52Z"
    name: v1ns-b
    resourceVersion: "248"
    uid: 43a76bf7-3c8a-4643-a778-d5d7f09aa2f9
  rules: null
kind: List
metadata:
  resourceVersion: ""
