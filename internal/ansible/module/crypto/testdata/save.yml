- set_fact:
    names: "{{ query('varnames', '^r_') }}"
- copy:
    dest: "{{ dir }}/results.json"
    content: "{{ dict(names | zip(query('vars', *names))) | to_json }}"
