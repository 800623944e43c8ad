- name: Create the account that prunes
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: pruner
        namespace: "{{ ansible_operator_meta.namespace }}"

- name: Let it prune
  kubernetes.core.k8s:
    definition:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: "pruner-{{ ansible_operator_meta.namespace }}"
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: resourceprune-pruner
      subjects:
        - kind: ServiceAccount
          name: pruner
          namespace: "{{ ansible_operator_meta.namespace }}"

- name: Schedule the pruning
  kubernetes.core.k8s:
    definition: "{{ lookup('template', 'cronjob.yaml.j2') }}"
  loop:
    - {name: cronjob-prune-images, what: images, settings: "{{ images }}"}
    - {name: cronjob-prune-resources-builds, what: builds, settings: "{{ builds }}"}
    - {name: cronjob-prune-resources-deployments, what: deployments, settings: "{{ deployments }}"}
  loop_control:
    label: "{{ item.name }}"
