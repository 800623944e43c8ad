# A good call of each documented plugin, in an order in which each finds what it needs.
modules:
  - add_host: {name: other}
  - assert: {that: [true]}
  - command: {cmd: "true"}
  - debug: {msg: hello}
  - fail: {msg: never}
    failed_when: false
  - gather_facts: {}
  - group_by: {key: web}
  - import_role: {name: empty}
  - import_tasks: {file: roles/empty/tasks/main.yml}
  - include_role: {name: empty}
  - include_tasks: {file: roles/empty/tasks/main.yml}
  - include_vars: {file: files/vars.yml}
  - meta: noop
  - pause: {}
  - ping: {}
  - raw: "true"
  - script: {cmd: hello.sh, executable: /bin/sh}
  - set_fact: {size: 3}
  - set_stats: {data: {size: 3}}
  - setup: {filter: [ansible_system]}
  - shell: {cmd: "true"}
  - validate_argument_spec: {argument_spec: {size: {type: int}}}
  - update_fact: {updates: [{path: limits.size, value: 4}]}
    vars: {limits: {size: 3}}

  - file: {path: "{{ dir }}/out", state: directory}
  - tempfile: {path: "{{ dir }}/out"}
  - copy: {src: vars.yml, dest: "{{ dir }}/out/copy"}
  - template: {src: files/vars.yml, dest: "{{ dir }}/out/rendered"}
  - assemble: {src: "{{ dir }}/files", dest: "{{ dir }}/out/all"}
  - lineinfile: {path: "{{ dir }}/out/copy", line: "colour: red"}
  - blockinfile: {path: "{{ dir }}/out/copy", block: "shape: round"}
  - replace: {path: "{{ dir }}/out/copy", regexp: red, replace: blue}
  - slurp: {src: "{{ dir }}/out/copy"}
  - stat: {path: "{{ dir }}/out/copy"}
  - find: {paths: ["{{ dir }}/out"]}
  - wait_for: {path: "{{ dir }}/out/copy"}
  - uri: {url: "{{ site }}"}
  - get_url: {url: "{{ site }}", dest: "{{ dir }}/out/files.zip"}
  - unarchive: {src: "{{ dir }}/out/files.zip", dest: "{{ dir }}/out"}

  - openssl_privatekey: {path: "{{ dir }}/key", type: ECC, curve: secp256r1}
  - openssl_privatekey_pipe: {type: ECC, curve: secp256r1}
  - openssl_privatekey_info: {path: "{{ dir }}/key"}
  - openssl_publickey: {path: "{{ dir }}/public", privatekey_path: "{{ dir }}/key"}
  - openssl_publickey_info: {path: "{{ dir }}/public"}
  - openssl_csr:
      path: "{{ dir }}/request"
      privatekey_path: "{{ dir }}/key"
      common_name: shop
      crl_distribution_points: &points [{full_name: ["URI:https://example.com/crl"]}]
  - openssl_csr_pipe: {privatekey_path: "{{ dir }}/key", crl_distribution_points: *points}
  - openssl_csr_info: {path: "{{ dir }}/request"}
  - x509_certificate: {path: "{{ dir }}/certificate", provider: selfsigned, privatekey_path: "{{ dir }}/key"}
  - x509_certificate_pipe: {provider: selfsigned, privatekey_path: "{{ dir }}/key"}
  - x509_certificate_info: {path: "{{ dir }}/certificate"}

  - k8s:
      definition:
        apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: "{{ ns }}"}
        spec: &pod {containers: [{name: main, image: example.com/web}]}
      wait: true
  - k8s_info: {kind: Pod, namespace: "{{ ns }}"}
  - k8s_exec: {namespace: "{{ ns }}", pod: web, command: "true"}
  - k8s_cp: {namespace: "{{ ns }}", pod: web, remote_path: /greeting, content: hello}
  - k8s_log: {namespace: "{{ ns }}", name: web}
  - k8s_json_patch:
      {kind: Pod, namespace: "{{ ns }}", name: web, patch: [{op: add, path: /metadata/labels, value: {app: web}}]}
  - k8s_cluster_info: {}
  - k8s:
      definition:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: shop, namespace: "{{ ns }}"}
        spec:
          selector: {matchLabels: {app: shop}}
          template: {metadata: {labels: {app: shop}}, spec: *pod}
  - k8s_scale: {api_version: apps/v1, kind: Deployment, namespace: "{{ ns }}", name: shop, replicas: 0, wait: false}
  - k8s_rollback: {api_version: apps/v1, kind: Deployment, namespace: "{{ ns }}", name: absent}
  - k8s: {kind: Node, name: "{{ ns }}"}
  - k8s_taint: {name: "{{ ns }}", taints: [{key: gpu, effect: NoSchedule}]}
  - k8s_drain: {name: "{{ ns }}", state: cordon}

  # These document no result. Their good calls need a broker, and are in their own package's tests.
  - {rabbitmq_binding: {<<: &broker {login_host: 127.0.0.1, login_port: "{{ site | urlsplit('port') }}"},
      name: a, destination: b, destination_type: queue}, when: false}
  - {rabbitmq_exchange: {<<: *broker, name: a}, when: false}
  - {rabbitmq_policy: {<<: *broker, name: a}, when: false}
  - {rabbitmq_queue: {<<: *broker, name: a}, when: false}
  - {rabbitmq_user: {<<: *broker, user: a}, when: false}
  - {rabbitmq_vhost: {<<: *broker, name: a}, when: false}

lookups:
  cartesian: {terms: [[1], [2]]}
  csvfile: {terms: [size], with: {file: table.csv}}
  dict: {terms: [{size: 3}]}
  env: {terms: [HOME]}
  file: {terms: [vars.yml]}
  fileglob: {terms: ["*.yml"]}
  first_found: {terms: [vars.yml]}
  flattened: {terms: [[1, [2]]]}
  indexed_items: {terms: [[1]]}
  ini: {terms: [size], with: {file: settings.ini}}
  items: {terms: [[1]]}
  k8s: {terms: [], with: {kind: Namespace}}
  kustomize: {terms: [], with: {dir: "{{ dir }}/base"}}
  lines: {terms: [echo hello]}
  list: {terms: [1]}
  nested: {terms: [[1], [2]]}
  password: {terms: [/dev/null]}
  pipe: {terms: [echo hello]}
  random_choice: {terms: [1]}
  random_string: {terms: []}
  sequence: {terms: [format=%d], with: {end: 2}}
  subelements: {terms: [[{ports: [80]}], ports]}
  template: {terms: [files/vars.yml]}
  together: {terms: [[1], [2]]}
  unvault: {terms: [vars.yml]}
  url: {terms: ["{{ site }}"]}
  varnames: {terms: [^ns$]}
  vars: {terms: [ns]}
