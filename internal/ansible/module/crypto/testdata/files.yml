# Keys, requests and certificates, and what the _info modules say of them. A second run changes nothing.
- hosts: localhost
  gather_facts: false
  collections: [community.crypto]
  tasks:
    - openssl_privatekey: {path: "{{ dir }}/ca.key", type: ECC, curve: secp384r1, passphrase: first-passphrase}
      register: r_ca_key
    - openssl_privatekey: {path: "{{ dir }}/web.key", size: 2048, mode: "0640", return_content: true}
      register: r_web_key
    - openssl_privatekey: {path: "{{ dir }}/ed.key", type: Ed25519, passphrase: second-passphrase}
      register: r_ed_key
    - openssl_publickey: {path: "{{ dir }}/web.pub", privatekey_path: "{{ dir }}/web.key", return_content: true}
      register: r_web_public
    - openssl_publickey:
        path: "{{ dir }}/ed.pub"
        privatekey_path: "{{ dir }}/ed.key"
        privatekey_passphrase: second-passphrase
        format: OpenSSH
        return_content: true
      register: r_ed_public
    - openssl_csr:
        path: "{{ dir }}/ca.csr"
        privatekey_path: "{{ dir }}/ca.key"
        privatekey_passphrase: first-passphrase
        subject_ordered: [{C: DE}, {O: Bücher}, {OU: [one, two]}, {DC: example}, {CN: Test CA}]
        use_common_name_for_san: false
        basic_constraints: ["CA:TRUE", "pathlen:0"]
        basic_constraints_critical: true
        key_usage: [keyCertSign, CRL Sign]
        key_usage_critical: true
        name_constraints_permitted: ["DNS:.example.com", "IP:10.0.0.0/8"]
        name_constraints_excluded: ["DNS:bad.example.com"]
        create_subject_key_identifier: true
        digest: sha384
      register: r_ca_request
    - openssl_csr:
        path: "{{ dir }}/web.csr"
        privatekey_path: "{{ dir }}/web.key"
        common_name: web.example.com
        organization_name: Shop
        country_name: NL
        email_address: shop@example.com
        subject: {serialNumber: "17"}
        subject_alt_name:
          - DNS:web.example.com
          - DNS:*.bücher.example.com
          - IP:10.1.2.3
          - email:shop@example.com
          - URI:spiffe://cluster.example.com/ns/shop
          - RID:1.2.3.4
        key_usage: [digitalSignature, keyEncipherment]
        extended_key_usage: [serverAuth, TLS Web Client Authentication, 1.2.3.4.5]
        ocsp_must_staple: true
        crl_distribution_points: [{full_name: ["URI:http://crl.example.com/ca.crl"]}]
        return_content: true
      register: r_web_request
    - x509_certificate:
        path: "{{ dir }}/ca.crt"
        provider: selfsigned
        csr_path: "{{ dir }}/ca.csr"
        privatekey_path: "{{ dir }}/ca.key"
        privatekey_passphrase: first-passphrase
        selfsigned_not_before: "20200102030405Z"
        selfsigned_not_after: "20990102030405Z"
        ignore_timestamps: false
      register: r_ca_certificate
    - x509_certificate:
        path: "{{ dir }}/web.crt"
        provider: ownca
        csr_path: "{{ dir }}/web.csr"
        ownca_path: "{{ dir }}/ca.crt"
        ownca_privatekey_path: "{{ dir }}/ca.key"
        ownca_privatekey_passphrase: first-passphrase
        ownca_not_before: -1d
        ownca_not_after: +4w2d
        ownca_digest: sha512
        return_content: true
      register: r_web_certificate
    - x509_certificate:
        path: "{{ dir }}/ed.crt"
        provider: selfsigned
        privatekey_path: "{{ dir }}/ed.key"
        privatekey_passphrase: second-passphrase
      register: r_ed_certificate

    - openssl_privatekey_info: {path: "{{ dir }}/web.key", return_private_key_data: true, check_consistency: true}
      register: r_web_key_info
    - openssl_privatekey_info: {path: "{{ dir }}/ca.key", passphrase: first-passphrase, return_private_key_data: true}
      register: r_ca_key_info
    - openssl_publickey_info: {path: "{{ dir }}/web.pub"}
      register: r_web_public_info
    - openssl_csr_info: {path: "{{ dir }}/ca.csr"}
      register: r_ca_request_info
    - openssl_csr_info: {content: "{{ r_web_request.csr }}", name_encoding: unicode}
      register: r_web_request_info
    - x509_certificate_info: {path: "{{ dir }}/ca.crt"}
      register: r_ca_certificate_info
    - x509_certificate_info:
        path: "{{ dir }}/web.crt"
        valid_at: {soon: +29d, late: +31d, early: -2d, fixed: "20100101000000Z"}
      register: r_web_certificate_info
    - x509_certificate_info: {path: "{{ dir }}/ed.crt"}
      register: r_ed_certificate_info
    - import_tasks: save.yml
