apiVersion: apps.labhub.io/v1
kind: WebService
metadata:
  name: shop
  namespace: crd-lab
spec:
  image: nginx:1.27
  replicas: 2
