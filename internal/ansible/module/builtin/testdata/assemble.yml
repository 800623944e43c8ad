- hosts: localhost
  gather_facts: false
  vars:
    config: {servers: [{name: a}], "a.b": {size: 1}}
  tasks:
    - file: {path: "{{ dir }}/parts/folder", state: directory}
    - copy: {dest: "{{ dir }}/parts/{{ item.key }}", content: "{{ item.value }}"}
      with_dict: {20-b.conf: "b\n", 10-a.conf: a, .hidden.conf: "h\n", notes.txt: "n"}
    - assemble: {src: "{{ dir }}/parts", dest: "{{ dir }}/all"}
    - assemble: &selected
        {src: "{{ dir }}/parts", dest: "{{ dir }}/some", regexp: 'conf$', ignore_hidden: true, delimiter: '#\t#', mode: "0600"}
      register: first
    - assemble: *selected
      register: second
    - assemble: {src: "{{ dir }}/all", dest: "{{ dir }}/none"}
      register: no_directory
      ignore_errors: true
    - assert:
        that:
          - lookup('file', dir ~ '/all', rstrip=false) == all
          - lookup('file', dir ~ '/some', rstrip=false) == some
          - first is changed and first.mode == '0600' and first.checksum == some | sha1 and second is not changed
          - "'is not a directory' in no_directory.msg"
      vars: {all: "h\na\nb\nn", some: "a\n#\t#\nb\n"}

    - ansible.utils.update_fact:
        updates:
          - {path: config.servers.0.name, value: b}
          - {path: "config.servers[1]", value: {name: c}}
          - {path: "config['a.b'].new", value: [1]}
      register: updated
    - ansible.utils.update_fact: {updates: [{path: 'config["a.b"].size', value: 1}]}
      register: same
    - ansible.utils.update_fact: {updates: [{path: "{{ item }}", value: 1}]}
      loop: [absent.a, config.absent.a, "config.servers[5]", config.servers.name, "config["]
      register: refused
      ignore_errors: true
    - assert:
        that:
          - "updated is changed and updated.config.servers == [{'name': 'b'}, {'name': 'c'}]"
          - "updated.config['a.b'] == {'size': 1, 'new': [1]}"
          - same is not changed
          - refused.results | reject('failed') | list == []

    - command: date -u +%Y-%m-%dT%H:%M
      register: minute
    - assert: {that: "minute is changed and minute.stdout is match('20..-..-..T..:..$') and minute.rc == 0"}
