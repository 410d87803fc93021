#!/bin/bash
# SPDX-License-Identifier: MIT
# Pipes, substitutions, traps, jobs and a broken pipe.
seq 20000 | sed 's/1/one/' | sort | awk '{ n += length($0) } END { print n }'
diff <(seq 5) <(seq 2 6) | tr '\n' ' '
echo "$(seq 3000 | gzip | gunzip | cksum) $( (exit 3); echo $?)"
yes | head -n 2
trap 'echo caught' USR1
kill -USR1 $$
sleep 30 &
kill -KILL $!
wait $! 2>/dev/null
echo "status $?"
printf '%s\n' a b c d | xargs -P 2 -n 1 echo | sort
