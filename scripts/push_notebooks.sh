#!/usr/bin/env bash
# Commit a built site's notebooks to the branch "notebooks" of a remote, for Colab and nbgitpuller.
# Usage: scripts/push_notebooks.sh _build/html REMOTE_URL
set -euo pipefail
site=${1:?name the built site} remote=${2:?give the URL of the remote}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$site/notebooks" "$work/en"
cp -r "$site/zh/notebooks" "$work/zh"

export GIT_DIR=$work/.git GIT_WORK_TREE=$work
git init --quiet --initial-branch notebooks
# Build on the branch's history: nbgitpuller merges, and cannot merge a branch that starts afresh.
if [[ -n $(git ls-remote "$remote" refs/heads/notebooks) ]]; then
  git fetch --quiet "$remote" refs/heads/notebooks
  git reset --soft FETCH_HEAD
fi
git add --all
git diff --cached --quiet || git commit --quiet --message "Update the notebooks"
git push --quiet "$remote" notebooks
