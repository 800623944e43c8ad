- name: Run the Pods
  kubernetes.core.k8s:
    definition: "{{ lookup('template', 'deployment.yaml.j2') | from_yaml }}"
