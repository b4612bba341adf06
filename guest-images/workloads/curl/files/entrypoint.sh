#!/bin/sh
# Arguments that do not start with a program are curl's.
case ${1-} in
-*) ;;
*) command -v "${1-}" >/dev/null && exec "$@" ;;
esac
exec curl "$@"
