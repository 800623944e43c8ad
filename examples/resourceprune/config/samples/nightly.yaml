apiVersion: resourceprune.cluster-ops.example.com/v1
kind: Resourceprune
metadata:
  name: nightly
spec:
  images:
    schedule: "30 3 * * *"
    keepTagRevisions: 7
