# Usage: PATH SIZE, with the content on stdin. Exits with 3 if there is no such
# folder, and with 4 if the path leads through a symbolic link.
set -e
folder=${1%/*} name=${1##*/}
cd -P -- "${folder:=/}" || exit 3
[ "$PWD" = "$folder" ] && [ ! -L "./$name" ] || exit 4
draft=$(mktemp -d .interlock.XXXXXXXXXX)
trap 'rm -f new; cd -P ..; rmdir "$draft"' EXIT
cd -P "$draft" && [ -O . ] && [ "$PWD" = "${folder%/}/$draft" ] || { trap - EXIT; exit 4; }
cat >new
# A lost connection looks like the end of the input.
[ "$(wc -c <new)" -eq "$2" ] || { echo "the content was cut short" >&2; exit 1; }
if [ -e "../$name" ]; then
	owner=$(stat -c %u:%g "../$name") mode=$(stat -c %a "../$name")
	[ -f "../$name" ] && [ ! -L "../$name" ] || exit 4
	[ "$(stat -c %u:%g new)" = "$owner" ] || chown "$owner" new
	[ "$(stat -c %a new)" = "$mode" ] || chmod "$mode" new
fi
sync new 2>/dev/null || true
mv -fT new "../$name"
