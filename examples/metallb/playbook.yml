- name: Install MetalLB with one more toleration
  hosts: localhost
  gather_facts: false
  vars:
    metallb_url: https://raw.githubusercontent.com/metallb/metallb/v0.13.7/config/manifests/metallb-native.yaml
    metallb_values: "{{ lookup('file', 'values.yaml') | from_yaml }}"
  tasks:
    - name: Download and patch the manifest
      ansible.builtin.set_fact:
        metallb_objects: >-
          {{ lookup('url', metallb_url, split_lines=false) | from_yaml_all | apply_values(metallb_values) }}

    - name: Apply the objects
      kubernetes.core.k8s:
        definition: "{{ metallb_objects }}"
        apply: true
        server_side_apply:
          field_manager: metallb-playbook
          force_conflicts: true
