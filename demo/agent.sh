#!/bin/sh
# The demo's agents. They are scripts, not models, but sw treats them like any other.
# shellcheck disable=SC2016 # Single quotes hold the text of scripts and of Markdown.
# shellcheck disable=SC1010 # `sw done` ends no loop.
set -eu
input=$(cat)
has() { printf '%s' "$input" | grep -q -- "$1"; }
think() { sleep "$1"; }

# add NAME LINE EXPECTED: a command and its test.
add() {
    printf '#!/bin/sh\n%s\n' "$2" > "commands/$1.sh"
    printf '%s\n' "$3" > "tests/$1"
}

document() { printf '\n## %s\n\n`sh greet.sh %s NAME` %s.\n' "$1" "$1" "$2" >> README.md; }

case $SW_AGENT in
scout)
    think 1
    sw done --summary "Each command is a file in commands/, and its test is the file of the same name in tests/."
    ;;
shouter)
    think 1.5
    if has "sent back"; then
        add shout 'echo "Hello, $1" | tr a-z A-Z' "HELLO, ADA"
        sw done --summary "Added shout. My first try left the name in lower case."
    else
        add shout 'echo "HELLO, $1"' "HELLO, ADA"
        document shout "says it loudly"
        sw done --summary "Added shout."
    fi
    ;;
waver)
    think 1
    if has "cut short"; then
        document wave "waves"
        sw done --summary "Added wave, carrying on from the files that survived my crash."
    else
        add wave 'echo "o/ $1"' "o/ Ada"
        kill -9 $$
    fi
    ;;
lead)
    think 0.7
    if has "Your task"; then
        sw sling "Greet in French" --name french --files commands/bonjour.sh,tests/bonjour
        sw sling "Greet in German" --name german --files commands/hallo.sh,tests/hallo
        sw sling "Review both greetings" --name reviewer --capability reviewer --after french,german
    fi
    for id in $(printf '%s\n' "$input" | sed -n 's/^Message \([0-9]*\) from .* (question.*/\1/p'); do
        sw mail reply "$id" --body "Informal, please."
    done
    if has "from reviewer"; then
        sw done --summary "Added French and German greetings, which passed review."
    fi
    ;;
french)
    think 1.5
    add bonjour 'echo "Bonjour, $1"' "Bonjour, Ada"
    sw done --summary "Added bonjour."
    ;;
german)
    think 0.7
    if has "Informal, please"; then
        add hallo 'echo "Hallo, $1"' "Hallo, Ada"
        sw done --summary "Added hallo, informal as asked."
    else
        sw mail ask --body "Formal (Guten Tag) or informal (Hallo)?"
    fi
    ;;
reviewer)
    think 1
    sh check.sh
    sw done --summary "PASS: both greetings have a test, and check.sh is green."
    ;;
*)
    sw fail "the demo has no script for an agent named $SW_AGENT"
    ;;
esac
