#!/bin/sh
# Makes a Debian package, beside DIR, of what `make deb` installed in DIR/debian/ctrbatch.
# Usage: DEB_MAINTAINER='NAME <ADDRESS>' deb.sh DIR VERSION SONAME [LAZY_LIBRARY]...
set -eu
umask 022
version=$2 soname=$3 root=debian/ctrbatch

: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct 2>/dev/null || date +%s)}"
export SOURCE_DATE_EPOCH
cd "$1"

library=$(find $root -type f -name "$soname*")
strip --strip-unneeded --remove-section=.comment --remove-section=.note $root/usr/bin/* "$library"
strip --strip-debug --enable-deterministic-archives $root/usr/lib/*/*.a

mkdir -p $root/DEBIAN $root/usr/share/doc/ctrbatch
cat >$root/usr/share/doc/ctrbatch/changelog <<END
ctrbatch ($version) unstable; urgency=medium

  * Package version $version.

 -- $DEB_MAINTAINER  $(date --utc --rfc-email --date "@$SOURCE_DATE_EPOCH")
END
gzip -9 --no-name $root/usr/share/man/*/* $root/usr/share/doc/ctrbatch/changelog

# dpkg-shlibdeps runs only in a source package.
printf 'Source: ctrbatch\n\nPackage: ctrbatch\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O $root/usr/bin/ctrbatch "$library")

# It cannot see the libraries that are loaded at their first use.
shift 3
recommends=''
for name; do
    case $name in
    snappy) depends="$depends, libsnappy1v5" ;; # most Parquet files need it
    liblzma) recommends="$recommends, liblzma5" ;;
    libbz2) recommends="$recommends, libbz2-1.0" ;;
    libarchive) recommends="$recommends, libarchive13t64 | libarchive13" ;;
    esac
done

cat >$root/DEBIAN/control <<END
Package: ctrbatch
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $DEB_MAINTAINER
Installed-Size: $(du --apparent-size -sk $root/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Recommends: ${recommends#, }
Section: science
Priority: optional
Description: converter of click-through-rate logs to training batches
 ctrbatch parses text logs on all cores, and writes their rows as Arrow,
 Parquet, npy or TFRecord for Paddle, PyTorch, TensorFlow and XGBoost.
 .
 This package holds the program, and libctrbatch with its headers.
END
sed -i '/^Recommends: $/d' $root/DEBIAN/control
echo "libctrbatch ${soname##*.} ctrbatch (>= $version)" >$root/DEBIAN/shlibs
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
(cd $root && find usr -type f | LC_ALL=C sort | xargs md5sum >DEBIAN/md5sums)

chmod -R u+w,go=rX,g-s $root
dpkg-deb -Zgzip -z6 --root-owner-group --build $root ..
