# shellcheck shell=bash
prefix=usr/local/apache2
mkdir -p $prefix/{bin,cgi-bin,conf/extra,logs}
ln -s /usr/sbin/apache2 $prefix/bin/httpd
ln -s /usr/lib/apache2/modules $prefix/
cp etc/mime.types $prefix/conf/
# Debian's build looks for /etc/apache2/apache2.conf.
rm -rf etc/apache2
ln -s /$prefix etc/apache2
ln -s conf/httpd.conf $prefix/apache2.conf
# Their libraries would double the layer.
rm usr/lib/apache2/modules/mod_{authnz_ldap,ldap,lua,md,proxy_html,xml2enc}.so
echo "HTTPD_VERSION=$(version_of apache2-bin)" >>"$OUT/env"
