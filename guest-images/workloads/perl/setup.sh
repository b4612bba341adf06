# shellcheck shell=bash
ln -s /usr/bin/perl usr/local/bin/
mkdir -p usr/src/app
# Headers, documentation and Unicode's collation tables are a third of it.
rm -r usr/lib/x86_64-linux-gnu/perl/5.40/{CORE,auto/Unicode/Collate} usr/share/perl/5.40/Unicode/Collate
find usr -name '*.pod' -delete
