#!/bin/sh
# The four steps of a worker that leaves the repository's own checkout alone until the work is healthy.
set -eu

cd "$REPOSITORY"
# An id from a task list may hold anything, so only its hash goes into a path.
task=$(printf %s "$OPS_TASK_ID" | git hash-object --stdin | cut -c1-12)
# One tree for each attempt: a worker that has lost its lease cannot touch its successor's.
branch="task/$task-$OPS_TASK_ATTEMPT"
tree="$(git rev-parse --absolute-git-dir)/$branch"

step=$1
shift
case $step in
create)
    git worktree add --quiet -b "$branch" "$tree" HEAD
    ;;
work)
    cd "$tree"
    exec "$@"
    ;;
check)
    # The health check sees the work on top of what was merged meanwhile, as it will be merged.
    base=$(git rev-parse HEAD)
    cd "$tree"
    git add --all
    git diff --cached --quiet || git commit --quiet --message "$OPS_TASK_SUBJECT"
    git rebase --quiet "$base"
    exec "$@"
    ;;
merge)
    # If the checkout has moved since the health check, this fails and the task is tried again.
    git merge --quiet --ff-only "$branch"
    git worktree remove --force "$tree"
    git branch --quiet --delete "$branch"
    ;;
*)
    echo "usage: $0 create | work COMMAND... | check COMMAND... | merge" >&2
    exit 2
    ;;
esac
