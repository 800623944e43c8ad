# What is made again and what is refused, after files.yml.
- hosts: localhost
  gather_facts: false
  collections: [community.crypto]
  ignore_errors: true
  vars:
    signed: &signed
      provider: ownca
      ownca_path: "{{ dir }}/ca.crt"
      ownca_privatekey_path: "{{ dir }}/ca.key"
      ownca_privatekey_passphrase: first-passphrase
  tasks:
    - openssl_privatekey: {path: "{{ dir }}/web.key", size: 3072, regenerate: fail}
      register: r_wrong_size
    - openssl_privatekey: {path: "{{ dir }}/web.key", size: 3072, regenerate: never}
      register: r_never
    - openssl_privatekey: {path: "{{ dir }}/ed.key", type: Ed25519, passphrase: wrong, regenerate: partial_idempotence}
      register: r_wrong_passphrase
    - openssl_privatekey: {path: "{{ dir }}/web.key", size: 2048, format: pkcs8, format_mismatch: convert}
      register: r_converted
    - openssl_publickey: {path: "{{ dir }}/web.pub", privatekey_path: "{{ dir }}/web.key"}
      register: r_same_key_after_conversion
    - openssl_privatekey: {path: "{{ dir }}/ed.key", type: Ed25519}
      check_mode: true
      register: r_passphrase_gone
    - openssl_privatekey: {path: "{{ dir }}/absent/x.key", type: Ed25519}
      register: r_no_directory
    - openssl_publickey: {path: "{{ dir }}/ed.pub", state: absent}
      register: r_removed

    - openssl_privatekey_pipe: {type: ECC, curve: secp256r1}
      register: r_key
    - openssl_privatekey_pipe:
        {type: ECC, curve: secp256r1, content: "{{ r_key.privatekey | b64encode }}", content_base64: true}
      register: r_key_again
    - openssl_privatekey_pipe: {type: X25519, format: raw}
      register: r_raw_key
    - openssl_csr_pipe: {privatekey_content: "{{ r_key.privatekey }}", common_name: db.example.com}
      register: r_request
    - openssl_csr_pipe:
        privatekey_content: "{{ r_key.privatekey }}"
        content: "{{ r_request.csr }}"
        common_name: db.example.com
        subject_alt_name: [DNS:db.example.com, DNS:other.example.com]
      register: r_more_names
    - openssl_csr_pipe:
        privatekey_content: "{{ r_key.privatekey }}"
        content: "{{ r_more_names.csr }}"
        common_name: db.example.com
        subject_alt_name: [DNS:other.example.com, DNS:db.example.com]
      register: r_names_in_another_order
    - openssl_csr_pipe: {privatekey_content: "{{ r_key.privatekey }}", subject_alt_name: [db.example.com]}
      register: r_name_without_type
    - x509_certificate_pipe: {<<: *signed, csr_content: "{{ r_request.csr }}"}
      register: r_certificate
    - x509_certificate_pipe:
        {<<: *signed, csr_content: "{{ r_request.csr }}", content: "{{ r_certificate.certificate }}", ownca_not_after: +1d}
      register: r_dates_are_ignored
    - x509_certificate_pipe:
        {<<: *signed, csr_content: "{{ r_more_names.csr }}", content: "{{ r_certificate.certificate }}"}
      register: r_other_request
    - x509_certificate_pipe:
        provider: selfsigned
        privatekey_content: "{{ r_key.privatekey }}"
        csr_content: "{{ r_request.csr }}"
        content: "{{ r_certificate.certificate }}"
      register: r_other_issuer
    - x509_certificate_pipe:
        provider: ownca
        csr_content: "{{ r_request.csr }}"
        ownca_path: "{{ dir }}/ca.crt"
        ownca_privatekey_path: "{{ dir }}/web.key"
      register: r_wrong_ca_key
    - openssl_privatekey_info: {content: not a key}
      register: r_unreadable
    - import_tasks: save.yml
