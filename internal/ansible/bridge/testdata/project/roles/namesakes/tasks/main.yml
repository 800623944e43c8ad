- {stat: {}, register: short}
- {ansible.builtin.stat: {path: /}, register: full}
- name: The role's own plugins win, unless the full name is given
  assert:
    that:
      - short.own and full.stat.isdir
      - "'a/b' | basename == 'own a/b' and ['a/b'] | map('basename') | first == 'own a/b'"
      - "'a/b' | ansible.builtin.basename == 'b'"
      - lookup('env', 'NOT_SET') == 'own' and lookup('ansible.builtin.env', 'NOT_SET') == ''
