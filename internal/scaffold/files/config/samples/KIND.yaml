# yaml-language-server: $schema=../../.schemas/[[ .Group ]]/[[ .Singular ]]_[[ .Version ]].json
apiVersion: [[ .Group ]]/[[ .Version ]]
kind: "[[ .Kind ]]"
metadata:
  name: sample
spec:
  size: 2
