- name: Check the currency
  shell: echo {{ currency | quote }} | grep -qE 'EUR|USD' || { echo no rates for this currency >&2; exit 3; }
  changed_when: false

- name: Look for the database's password
  k8s_info: {kind: Secret, namespace: default, name: "{{ name }}-database"}
  register: found

- name: Generate the password
  when: not found.resources
  k8s:
    definition:
      apiVersion: v1
      kind: Secret
      metadata: {namespace: default, name: "{{ name }}-database"}
      stringData:
        password: "{{ lookup('password', '/dev/null') }}"

- name: Write the settings
  k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {namespace: default, name: "{{ name }}"}
      data: {currency: "{{ currency }}"}

- name: Set up the storefront
  include_tasks: storefront.yml

- name: Put up the maintenance page
  when: maintenance
  debug: {msg: closed}

- name: Report the version
  debug:
    msg: "{{ name }} runs {{ version }}"
