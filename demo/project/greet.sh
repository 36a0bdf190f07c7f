#!/bin/sh
command=$1
shift
exec sh "$(dirname "$0")/commands/$command.sh" "$@"
