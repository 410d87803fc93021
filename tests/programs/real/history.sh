#!/bin/bash
# SPDX-License-Identifier: MIT
# A short git history with a merge, packed by two threads and cloned. The hashes are fixed.
set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
for role in AUTHOR COMMITTER; do
	export "GIT_${role}_NAME=test" "GIT_${role}_EMAIL=test@example.invalid" \
		"GIT_${role}_DATE=2001-01-01T00:00:00Z"
done
git init -q -b trunk original
cd original
seq 5000 >numbers
git add numbers
git commit -qm first
git checkout -qb side
sed -i 1d numbers
git commit -qam second
git checkout -q trunk
seq 10 >>numbers
git commit -qam third
git merge -q --no-edit side
git repack -qad --threads=2
git clone -q --no-local . ../copy
git -C ../copy fsck
git -C ../copy log --graph --stat --format='%H %s'
