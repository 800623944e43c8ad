apiVersion: example.com/v1
kind: MyResource
metadata:
  name: example
spec:
  numberField: 3
  enumField: Option2
