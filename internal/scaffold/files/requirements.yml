# reeve has these modules built in. Only ansible-operator needs the collections.
collections:
  - name: kubernetes.core
  - name: operator_sdk.util
