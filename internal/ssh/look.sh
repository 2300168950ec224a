# Usage: PATH LIMIT. Prints the state, the size, the time and the real path,
# each ended by a NUL, and then the content.
file=$1 facts='0 0'
if [ ! -e "$1" ]; then
	state=absent
elif [ ! -f "$1" ]; then
	state=irregular
elif [ ! -r "$1" ]; then
	state=unreadable
else
	# Asking the open file for its path leaves no moment in which to swap a link.
	exec 3<"$1"
	state=readable file=/proc/self/fd/3
fi
case $state in
*readable) facts=$(stat -Lc '%s %Y' -- "$file") && real=$(readlink -f -- "$file" && echo .) || exit 1 ;;
*) real=$(readlink -f -- "$1" && echo .) || real="$1.." ;;
esac
printf '%s\0' "$state" "${facts% *}" "${facts#* }" "${real%??}"
[ "$state" != readable ] || head -c "$2" <&3
