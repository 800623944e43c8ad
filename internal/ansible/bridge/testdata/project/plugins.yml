# Passes under ansible-playbook too.
- hosts: localhost
  gather_facts: false
  collections: [acme.tools]
  vars:
    colour: green
    derived: "{{ colour | backwards }}"
    derived_twice: "{{ lookup('probe', 'variable', 'derived') }}"
  roles: [first]
  tasks:
    - name: Filters and tests
      assert:
        that:
          - "1 | show(2.0, none, (3,), k={'b': 1, 'a': true}) == \"got ((1, 2.0, None, (3,)), {'k': {'b': 1, 'a': True}})\""
          - "'kept' | chatty == 'kept'"
          - missing | absent and not colour | absent
          - missing | echo is undefined
          - "[1, 2, 4] | evens | list == [2, 4]"
          - "['ab'] | map('backwards') | list == ['ba']"
          - "'derived' | variable == 'neerg'"
          - 11 is over_10 and 11 is not over_100
          - "[5, 50] | select('over_10') | list == [50]"
          - "[1, 2] | acme.tools.total == 3"
          - "'secret' | vault('key') | unvault('key') == 'secret'"
    - name: Lookups
      assert:
        that:
          - query('greet', 'a', 'b') == ['hello a', 'hello b']
          - lookup('greet', 'a', greeting='hi') == 'hi a'
          - lookup('probe', 'variable', 'derived_twice') == 'neerg'
          - lookup('probe', 'variable', 'missing') == 'none'
          - lookup('probe', 'names', 'derived') == ['derived', 'derived_twice']
          - lookup('probe', 'template', 'derived | upper | backwards') == '<GREEN>'
          - lookup('probe', 'file', 'plugins.yml') == 'plugins.yml'
          - lookup('acme.tools.upper', 'a') == 'A'
          - lookup('config', 'DEFAULT_HASH_BEHAVIOUR') == 'replace'
    - assert: {that: item == 'ahoy you'}
      vars: {greet_with: ahoy}
      with_greet: [you]

    - {report: {text: ab, count: "2"}, environment: {WHO: task}, register: first}
    - {report: {text: "{{ omit | echo }}"}, check_mode: true, register: second}
    - {report: text=fail, ignore_errors: true, register: refused}
    - {report: text=raise, ignore_errors: true, register: raised}
    - {report: {colour: red}, ignore_errors: true, register: unsupported}
    - {unchecked: {}, check_mode: true, register: unchecked}
    - {in_shell: {word: two words}, register: in_shell}
    - {twice: {variable: derived}, register: twice}
    - {old_add: {numbers: [1, "2"]}, register: added}
    - {ansible.builtin.find: {paths: "{{ playbook_dir }}/library", patterns: "*.py"}, register: found}
    - {raw: echo raw, register: raw}
    - {tempfile: {state: directory}, register: scratch}
    - {assemble: {src: "{{ playbook_dir }}/module_utils", dest: "{{ scratch.path }}/all", remote_src: false}}
    - name: Modules
      assert:
        that:
          - first is changed and first.stdout_lines == ['ABAB'] and first.who == 'task' and not first.check
          - first.directory == playbook_dir and first.invocation is undefined and reported
          - second.stdout == '' and second.check and second.who is none and second.leaked is none
          - refused is failed and refused.msg == 'asked to fail' and refused.code == 3
          - raised is failed and 'asked to raise' in raised.module_stderr
          - unsupported is failed and 'Unsupported parameters' in unsupported.msg
          - unchecked is skipped
          - in_shell.said == 'two words'
          - twice.stdout == 'NEERGNEERG'
          - added.total == 3
          - found.matched == 3
          - raw.stdout_lines == ['raw']
          - "'def shout' in lookup('file', scratch.path + '/all')"
    - {file: {path: "{{ scratch.path }}", state: absent}}
