apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.shops.example.com}
spec:
  group: shops.example.com
  scope: Namespaced
  names: {kind: Shop, plural: shops}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
{apiVersion: shops.example.com/v1, kind: Shop, metadata: {name: books}, spec: {version: "1.26"}}
---
{apiVersion: shops.example.com/v1, kind: Shop, metadata: {name: garden}, spec: {currency: XYZ}}
---
{apiVersion: shops.example.com/v1, kind: Shop, metadata: {name: music}, spec: {replicas: 1}}
---
{apiVersion: shops.example.com/v1, kind: Shop, metadata: {name: outlet, annotations: {reeve.dev/pause: "true"}}}
---
{apiVersion: shops.example.com/v1, kind: Shop, metadata: {name: toys}, spec: {currency: USD}}
