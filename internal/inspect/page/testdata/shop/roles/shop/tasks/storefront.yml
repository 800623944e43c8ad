- name: Run the storefront
  k8s:
    template: deployment.yaml.j2
    wait: true

- name: Give it an address
  k8s:
    definition:
      apiVersion: v1
      kind: Service
      metadata: {namespace: default, name: "{{ name }}"}
      spec:
        selector: {shop: "{{ name }}"}
        ports: [{port: 80}]
