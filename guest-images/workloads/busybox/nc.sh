#!/bin/sh
# shellcheck disable=SC3038,SC3060 # busybox's shell has exec -a and ${word//a/b}
# The stand-ins' nc. Upstream busybox has -e as well as -k, -n, -u, -v and -z. Debian's has
# only the first, and OpenBSD's nc has only the others, so the options choose the program.
needs=
for word; do
	case $word in
	-*[ef]*) needs=program ;;
	-*[!ilpw0-9]* | -[46]*) needs=${needs:-openbsd} ;;
	esac
done

case $needs in
# With -N it passes on the end of its input, as busybox does.
openbsd) exec -a nc /usr/bin/nc.openbsd -N "$@" ;;
'') exec -a nc /bin/busybox "$@" ;;
esac

# Debian's busybox spells -lk as -ll, and can do without -n and -v. The words after -e are the program's.
rest=
for word; do
	shift
	if [ -z "$rest" ] && [ "${word#-}" != "$word" ]; then
		flags=${word%%[ef]*}
		rest=${word#"$flags"}
		flags=${flags//[nv]/}
		word=${flags//k/l}$rest
		[ "$word" != - ] || continue
	fi
	set -- "$@" "$word"
done
exec -a nc /bin/busybox "$@"
