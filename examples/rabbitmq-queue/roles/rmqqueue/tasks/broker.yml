- name: Read the Secret
  kubernetes.core.k8s_info:
    api_version: v1
    kind: Secret
    namespace: "{{ ansible_operator_meta.namespace }}"
    name: "{{ secret_config.name }}"
  register: secrets

- name: Do without the Secret
  ansible.builtin.include_tasks: no_secret.yml
  when: not secrets.resources

- name: Note the broker's address, and who this resource is
  ansible.builtin.set_fact:
    url: "{{ secrets.resources[0].data.url | default('') | b64decode | trim | urlsplit }}"
    me: "{{ resource.metadata.namespace }}/{{ resource.metadata.uid }}"
    recorded_owner: "{{ resource.status.owner | default('') }}"

- name: Check the Secret
  ansible.builtin.fail:
    msg: >-
      the Secret {{ secret_config.name }} needs the keys url, username and password,
      and its url must be http://HOST:PORT or https://HOST:PORT
  when: >-
    url.scheme not in ['http', 'https'] or not url.hostname or url.path not in ['', '/', '/api', '/api/']
    or 'username' not in secrets.resources[0].data or 'password' not in secrets.resources[0].data

- name: Note the login
  ansible.builtin.set_fact:
    api: "{{ url.scheme }}://{{ url.netloc.split('@') | last }}/api"
    login:
      login_protocol: "{{ url.scheme }}"
      login_host: "{{ url.hostname }}"
      login_port: "{{ url.port or (443 if url.scheme == 'https' else 80) }}"
      login_user: "{{ secrets.resources[0].data.username | b64decode | trim | string }}"
      login_password: "{{ secrets.resources[0].data.password | b64decode | string }}"
      vhost: "{{ vhost | string }}"

- name: Work on the broker
  module_defaults:
    group/community.rabbitmq.rabbitmq: "{{ login }}"
    ansible.builtin.uri:
      url_username: "{{ login.login_user | string }}"
      url_password: "{{ login.login_password | string }}"
      force_basic_auth: true
      follow_redirects: none
  block:
    - name: Look at the queue
      ansible.builtin.import_tasks: look.yml

    - name: Converge
      ansible.builtin.include_tasks: converge.yml
      when: not deleting

    - name: Finalize
      ansible.builtin.include_tasks: finalize.yml
      when: deleting
