- name: Read the Secret
  k8s_info: {kind: Secret, namespace: default, name: "{{ secret }}"}
  register: found
  failed_when: not found.resources
  when: secret is defined

- name: Write the settings
  k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ meta.name }}", namespace: "{{ meta.namespace }}", labels: {app: "{{ meta.name }}"}}
      data: {settings.ini: "[item]\nname = {{ meta.name }}\nsize = {{ size | default(1) }}\n"}

- name: Name the endpoint
  k8s:
    definition:
      apiVersion: v1
      kind: Service
      metadata: {name: "{{ meta.name }}", namespace: "{{ meta.namespace }}", labels: {app: "{{ meta.name }}"}}
      spec: {clusterIP: None, ports: [{name: http, port: 80, targetPort: 8080}]}
