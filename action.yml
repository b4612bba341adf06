name: Run Kubernetes labs
description: Run a course's labs in real guests, and publish their results and transcripts.
inputs:
  labs:
    description: Lab files, patterns or bundled ids, one a line.
    default: labs/*.y*ml
  kubernetes:
    description: One Kubernetes version, in place of each lab's own.
    default: ''
  accel:
    description: kvm (fail rather than emulate), auto or tcg (emulate).
    default: kvm
  results:
    description: The name of the results' folder and artifact. Jobs of one workflow need different ones.
    default: lab-results
runs:
  using: composite
  steps:
    - id: needs
      shell: bash
      run: |
        {
          echo "go=$("$GITHUB_ACTION_PATH/scripts/go.sh" --needed)"
          "$GITHUB_ACTION_PATH/ci/course.sh" key
        } >>"$GITHUB_OUTPUT"
    - uses: actions/setup-go@v6
      with:
        go-version: ${{ steps.needs.outputs.go }}
        cache: false
    # Images only. Keys and the saved cluster are in lab/state, which never leaves the runner.
    - id: restored
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.needs.outputs.recipes }}${{ inputs.kubernetes }}-
        restore-keys: ${{ steps.needs.outputs.recipes }}${{ inputs.kubernetes }}-
        path: ${{ runner.temp }}/lab/cache/parts/image-*
    - name: Install lab and enable KVM
      shell: bash
      env:
        LAB_CI_DIR: ${{ runner.temp }}/lab
        LAB_ACCEL: ${{ inputs.accel }}
      run: |
        "$GITHUB_ACTION_PATH/ci/course.sh" prepare
    # With exec, a cancellation's signal reaches the script.
    - name: Run the labs
      shell: bash
      env:
        LAB_CI_DIR: ${{ runner.temp }}/lab
        LAB_LABS: ${{ inputs.labs }}
        LAB_KUBERNETES: ${{ inputs.kubernetes }}
        LAB_ACCEL: ${{ inputs.accel }}
        LAB_RESULTS: ${{ inputs.results }}
      run: exec "$GITHUB_ACTION_PATH/ci/course.sh" run
    - name: Tear down
      id: after
      if: always()
      shell: bash
      env:
        LAB_CI_DIR: ${{ runner.temp }}/lab
      run: |
        "$GITHUB_ACTION_PATH/ci/course.sh" teardown
        "$GITHUB_ACTION_PATH/ci/course.sh" key >>"$GITHUB_OUTPUT"
    - if: always()
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.results }}
        path: ${{ inputs.results }}
    - if: ${{ !cancelled() && steps.after.outputs.images != '' && !endsWith(steps.restored.outputs.cache-matched-key, steps.after.outputs.images) }}
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.needs.outputs.recipes }}${{ inputs.kubernetes }}-${{ steps.after.outputs.images }}
        path: ${{ runner.temp }}/lab/cache/parts/image-*
