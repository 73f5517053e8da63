# .github/actions/loopgauge/action.yml
# Set the repository variable LOOPGAUGE_GIT to the URL of loopgauge's repository, and LOOPGAUGE_REV
# to the commit to build.
name: Install loopgauge
description: Builds it once for each revision
inputs:
  git: { description: Its repository, required: true }
  rev: { description: Its commit, required: true }
runs:
  using: composite
  steps:
    - id: cache
      uses: actions/cache@v5
      with:
        path: ~/.cargo/bin/loopgauge
        key: loopgauge-${{ runner.os }}-${{ runner.arch }}-${{ inputs.rev }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        GIT: ${{ inputs.git }}
        REV: ${{ inputs.rev }}
      run: cargo install --locked --git "$GIT" --rev "$REV"
