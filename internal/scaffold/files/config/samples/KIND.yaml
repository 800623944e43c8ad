apiVersion: [[ .Group ]]/[[ .Version ]]
kind: "[[ .Kind ]]"
metadata:
  name: sample
spec:
  size: 2
