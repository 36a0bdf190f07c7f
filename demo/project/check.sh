#!/bin/sh
# Each file in tests/ holds what the command of the same name must say to Ada.
for expected in tests/*; do
    said=$(sh greet.sh "$(basename "$expected")" Ada)
    if [ "$said" != "$(cat "$expected")" ]; then
        echo "$expected: expected \"$(cat "$expected")\", got \"$said\""
        exit 1
    fi
done
