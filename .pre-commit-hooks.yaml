# Both check the whole repository, since a change to one file can break what another builds.
- id: reeve-validate
  name: reeve validate
  description: Give the API server's verdict on the repository's manifests. Builds reeve on first use.
  language: golang
  entry: reeve validate --quiet
  args: [.]
  files: (?i)\.(ya?ml|json)$|(^|/)Kustomization$
  pass_filenames: false
- id: reeve-validate-system
  name: reeve validate
  description: The same, with the reeve that is on your PATH.
  language: system
  entry: reeve validate --quiet
  args: [.]
  files: (?i)\.(ya?ml|json)$|(^|/)Kustomization$
  pass_filenames: false
