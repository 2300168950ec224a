# Programs that show only names, sizes and other metadata, of any path.
ls:
  flags: -1 -A -a -B -C -c -d -F -G -g -H -h -i -k -L -l -m -N -n -o -p -Q -q -R -r -S -s -t -U -u -v -X -x -Z --
    --all --almost-all --classify --directory --full-time --group-directories-first --human-readable --inode
    --numeric-uid-gid --recursive --reverse --si --size
  options: {text: -I --block-size --hide --ignore --sort --time --time-style}
  optional: {name: --color}
  operands: paths...
stat:
  flags: -f -L -t -- --dereference --file-system --terse
  options: {text: -c --format --printf}
  operands: paths...
du: # not -X or --files0-from, whose errors quote the file
  flags: -a -b -c -h -k -L -l -m -P -S -s -x -- --all --apparent-size --bytes --human-readable --inodes
    --one-file-system --separate-dirs --si --summarize --total
  options:
    number: -d --max-depth
    amount: -t --threshold
    text: -B --block-size --exclude
  optional: {name: --time}
  operands: paths...
df:
  flags: -a -H -h -i -k -l -m -P -T --all --human-readable --inodes --local --portability --print-type --si --total
  options: {name: -B -t -x --block-size --exclude-type --type}
  optional: {fields: --output}
  operands: place...
find: # not -delete, -exec*, -ok*, -fls, -fprint* or -files0-from
  style: words
  flags: -H -L -P -a -and -daystart -depth -empty -executable -false -ls -mount -nogroup -not -nouser -o -or
    -print -print0 -prune -quit -readable -true -writable -xdev
  options:
    text: -iname -ipath -iregex -lname -name -path -printf -regex -wholename
    amount: -amin -atime -cmin -ctime -gid -inum -links -maxdepth -mindepth -mmin -mtime -size -uid
    fields: -fstype -group -regextype -type -user -xtype
    path: -anewer -cnewer -newer -samefile
    time: -newerat -newerct -newermt
    find-mode: -perm
  operands: paths...
tree: # not -o, -R or --fromfile
  flags: -a -D -d -F -f -g -h -i -p -s -t -u -x --dirsfirst --du --noreport
  options: {number: -L}
  operands: paths...
readlink:
  flags: -e -f -m -n --canonicalize
  operands: paths...
realpath:
  flags: -e -m -s
  operands: paths...
namei:
  flags: -l -m -o -x
  operands: paths...
getfacl:
  flags: -p
  operands: paths...
lsattr:
  flags: -a -d
  operands: place...
mountpoint:
  flags: -d -q
  operands: path
basename:
  operands: path path?
dirname:
  operands: path...
getcap:
  flags: -r -v
  operands: paths...
file: # its description can quote the contents
  flags: -b -i -L --brief --mime --mime-type
  forms:
    - operands: installed...
    - operands: file...
