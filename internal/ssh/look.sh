# Usage: PATH LIMIT. Prints the state, the size, the time and the real path,
# each ended by a NUL, and then the content.
real=$(readlink -f -- "$1" && echo .) || real="$1.."
real=${real%??}
facts='0 0'
if [ ! -e "$real" ]; then
	state=absent
elif [ ! -f "$real" ]; then
	state=irregular
else
	facts=$(stat -c '%s %Y' -- "$real") || exit 1
	state=unreadable
	[ -r "$real" ] && state=readable
fi
printf '%s\0' "$state" "${facts% *}" "${facts#* }" "$real"
[ "$state" != readable ] || exec head -c "$2" -- "$real"
