name: reeve validate
description: Give the API server's verdict on a repository's manifests, as annotations on the pull request
inputs:
  paths:
    description: Files and folders to check, one on each line
    default: .
  flags:
    description: More flags for reeve validate, one on each line, such as --kubernetes-version=1.35
    default: ""
  old:
    description: A git revision, against which changed objects are checked as updates
    default: ""
  sarif-file:
    description: Where to write a SARIF log for code scanning, in place of the annotations
    default: ""
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        find . -type f -not -path './.git/*' -print0 | LC_ALL=C sort -z | xargs -0 shasum -a 256 | shasum -a 256 |
          sed 's/^/digest=/; s/ .*//' >> "$GITHUB_OUTPUT"
        sed -n 's/^go \([0-9]*\.[0-9]*\).*/go=\1/p' go.mod >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/reeve
        key: reeve-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@v5
      with:
        go-version: ${{ steps.source.outputs.go }}
        cache: false
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -trimpath -buildvcs=false -o "$RUNNER_TEMP/reeve" ./cmd/reeve
    # Saved here, since a job that fails saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/reeve
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      # The inputs come through the environment, so that they stay text.
      env:
        PATHS: ${{ inputs.paths }}
        FLAGS: ${{ inputs.flags }}
        OLD: ${{ inputs.old }}
        SARIF: ${{ inputs.sarif-file }}
      run: |
        command=("$RUNNER_TEMP/reeve" validate "--old=$OLD")
        while IFS= read -r line; do
          if [[ -n $line ]]; then command+=("$line"); fi
        done <<< "$FLAGS"$'\n'"$PATHS"
        if [[ -n $SARIF ]]; then "${command[@]}" -o sarif > "$SARIF"; else "${command[@]}" -o github; fi
