name: "{{ ansible_operator_meta.name }}"
version: "1.27"
replicas: 2
currency: EUR
maintenance: false
