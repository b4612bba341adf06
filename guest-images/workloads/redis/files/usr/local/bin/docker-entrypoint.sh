#!/bin/sh
# Options, or a configuration file, are the server's. The server does not run as root.
case ${1-} in
-* | *.conf) set -- redis-server "$@" ;;
esac
if [ "${1-}" = redis-server ] && [ "$(id -u)" = 0 ]; then
	chown -R redis .
	exec setpriv --reuid redis --regid redis --clear-groups "$@"
fi
exec "$@"
