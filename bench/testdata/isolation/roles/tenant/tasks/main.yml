# Each task but the last is an ordinary use of a field, which a resource can abuse.
- name: Loop
  when: loop_count is defined
  set_fact: {last: "{{ item }}"}
  loop: "{{ range(loop_count) | list }}"

- name: Render
  when: render_count is defined
  set_fact:
    rendered: "{{ lookup('template', 'replicas.j2') | from_yaml }}"

- name: Repeat
  when: repeat_count is defined
  set_fact:
    repeated: "{{ (repeated | default([])) + [(text * repeat_count) ~ item] }}"
  loop: "{{ range(20) | list }}"

- name: Split
  when: split_count is defined
  set_fact:
    words: "{{ ('a ' * split_count).split() | zip(range(split_count)) | map('list') | list }}"

- name: Combine
  when: pair_count is defined
  set_fact:
    pairs: "{{ range(pair_count) | product(range(pair_count)) | list | to_json }}"

- name: Print
  when: print_count is defined
  shell: yes | head -c {{ print_count | int }}
  register: printed

- name: Grow
  when: grow_count is defined
  shell: head -c {{ grow_count | int }} /dev/zero | tail | wc -c

- name: Wait with kubectl
  when: wait_seconds is defined
  command: kubectl wait namespace/default --for=delete --timeout={{ wait_seconds | int }}s
  failed_when: false

- name: List
  when: list_seconds is defined
  k8s_info: {kind: ConfigMap, namespace: bulky}
  register: listed

- name: Wait with the list
  when: list_seconds is defined and listed.resources | length > 0
  pause: {seconds: "{{ list_seconds }}"}

- name: Match
  when: pattern is defined and text is match(pattern)
  debug: {msg: matched}

- name: Write
  k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: "{{ ansible_operator_meta.name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
        labels: {hang: "{{ 'always' if hang is defined else 'never' }}"}
