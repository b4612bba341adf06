# shellcheck shell=bash
add_user tcpdump 100 102 /var/lib/tcpdump
ln -s nc.openbsd usr/bin/nc
trust_certificates
