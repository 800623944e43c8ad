# The schema of a Route.
type: object
required: [spec]
properties:
  status: {type: object, x-kubernetes-preserve-unknown-fields: true}
  spec:
    type: object
    required: [to]
    properties:
      host: {type: string, maxLength: 253}
      subdomain: {type: string, maxLength: 253}
      path: {type: string, pattern: "^(/|$)"}
      wildcardPolicy: {type: string, enum: [None, Subdomain, ""], default: None}
      to: &backend
        type: object
        required: [name]
        properties:
          kind: {type: string, enum: [Service, ""], default: Service}
          name: {type: string, minLength: 1}
          weight: {type: integer, minimum: 0, maximum: 256, default: 100}
      alternateBackends: {type: array, maxItems: 3, items: *backend}
      port:
        type: object
        required: [targetPort]
        properties:
          targetPort: {x-kubernetes-int-or-string: true}
      httpHeaders: {type: object, x-kubernetes-preserve-unknown-fields: true}
      tls:
        type: object
        properties:
          # OpenShift's own server takes these in any case, which the CRD that it publishes does not.
          termination: {type: string, pattern: "^(?i:edge|passthrough|reencrypt|)$"}
          insecureEdgeTerminationPolicy: {type: string, enum: [Allow, None, Redirect, ""]}
          certificate: {type: string}
          key: {type: string}
          caCertificate: {type: string}
          destinationCACertificate: {type: string}
          externalCertificate: {type: object, properties: {name: {type: string}}}
