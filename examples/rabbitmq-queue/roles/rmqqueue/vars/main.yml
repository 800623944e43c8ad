# A name or password such as "[1]" would turn into a list, so each one ends in `| string`.
resource: "{{ _rabbitmq_example_com_rmqqueue }}"
queue_name: "{{ ansible_operator_meta.name | string }}"
vhost_path: "{{ vhost | urlencode | replace('/', '%2F') | string }}"
retaining: "{{ deleting and deletion_policy == 'Retain' }}"

# The argument that marks a queue or binding as made by one RmqQueue. The broker stores it
# with the object, so nothing can exist without its mark, wherever the operator is killed.
mark: x-rmqqueue-v1

# What look.yml found.
queue_exists: "{{ queue_answer.status == 200 }}"
creator: "{{ queue_answer.json.arguments[mark] | default('') | string }}"
marked_bindings: "{{ bindings_answer.json | default([]) | selectattr('arguments.' ~ mark, 'defined') | list }}"
own_bindings: "{{ marked_bindings | selectattr('arguments.' ~ mark, 'eq', me) | list }}"
binders: "{{ marked_bindings | map(attribute='arguments.' ~ mark) | list }}"
current_bindings: "{{ own_bindings | selectattr('source', 'eq', exchange) | selectattr('routing_key', 'eq', routing_key) | list }}"
