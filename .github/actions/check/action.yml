name: karpsim check
description: Simulate a change to a Karpenter cluster, fail if it does harm, and keep one comment on the pull request up to date.

inputs:
  base:
    description: The files or folders of the cluster as it is, one on each line.
    required: true
  change:
    description: The files or folders of the change, one on each line.
    required: true
  options:
    description: Further options of `karpsim check`, one on each line, as in --max-cost-rise=10%.
    default: ""
  comment:
    description: Whether to comment on the pull request. The result is in the job's summary either way.
    default: "true"
  comment-key:
    description: Tells apart the comments of several gates on one pull request, such as one for each cluster.
    default: check
  token:
    description: A token that may write comments on pull requests.
    default: ${{ github.token }}

outputs:
  status:
    description: The exit status of `karpsim check`. 0 is a pass, 1 a failure, and anything else an error.
    value: ${{ steps.check.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install the karpsim that this action came with
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/karpsim"
        "$RUNNER_TEMP/karpsim/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
    - id: check
      name: Run the gate
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        CHANGE: ${{ inputs.change }}
        OPTIONS: ${{ inputs.options }}
      run: PATH="$RUNNER_TEMP/karpsim/bin:$PATH" bash "$GITHUB_ACTION_PATH/check.sh" "$RUNNER_TEMP/karpsim.md"
    - name: Update the comment
      if: inputs.comment == 'true' && github.event.pull_request.number
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        COMMENT_KEY: ${{ inputs.comment-key }}
      # A pull request from a fork has a read-only token, which must not decide the gate.
      run: |
        bash "$GITHUB_ACTION_PATH/comment.sh" "$RUNNER_TEMP/karpsim.md" ||
          echo "::warning::karpsim could not comment. Its result is in the job's summary."
    - name: Pass or fail
      shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: exit "$STATUS"
