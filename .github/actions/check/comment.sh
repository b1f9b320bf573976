#!/usr/bin/env bash
# Posts the file $1 on $PULL_REQUEST, in place of the comment that an earlier run left under the same $COMMENT_KEY.
set -euo pipefail

export MARKER="<!-- karpsim: $COMMENT_KEY -->"
issues="repos/$GITHUB_REPOSITORY/issues"

# A reply that quotes the comment holds the marker too, but not at its start.
ids=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq '.[] | select(.body | startswith(env.MARKER)) | .id')

if [[ -n $ids ]]; then
  request=(--method PATCH "$issues/comments/${ids%%$'\n'*}")
else
  request=(--method POST "$issues/$PULL_REQUEST/comments")
fi
printf '%s\n%s\n' "$MARKER" "$(cat "$1")" | gh api --silent "${request[@]}" --field body=@-
