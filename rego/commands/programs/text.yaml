# Programs that show or filter contents. Their files must be readable, and take no glob.
cat: &cat
  flags: -A -b -E -e -n -s -T -t -v -- --number --number-nonblank --show-all --squeeze-blank
  operands: file...
tac: &files
  operands: file...
rev: *files
zcat: &decompress
  flags: -f
  operands: file...
bzcat: *decompress
xzcat: *decompress
zstdcat: *decompress
md5sum: *files
sha1sum: *files
sha256sum: *files
sha512sum: *files
cksum: *files
nl:
  options: {name: -b, number: -w}
  operands: file...
head: &head
  flags: -NUM -q -v -- --quiet --verbose
  options: {amount: -c -n --bytes --lines}
  operands: file...
tail: *head # not -f or -F
wc:
  flags: -c -L -l -m -w --bytes --chars --lines --max-line-length --words
  operands: file...

grep: &grep # not -f, -R or -d
  flags: -NUM -a -b -c -E -F -G -H -h -I -i -L -l -n -o -P -q -s -v -w -x -Z -z --
    --count --extended-regexp --files-with-matches --files-without-match --fixed-strings --ignore-case
    --invert-match --line-buffered --line-number --line-regexp --no-filename --no-group-separator --no-messages
    --only-matching --perl-regexp --quiet --text --with-filename --word-regexp
  options:
    number: -A -B -C -m --after-context --before-context --context --max-count
  optional: {name: --color --colour}
  forms:
    - operands: text file...
    # With -e, the first operand is a file too.
    - options: {text: -e --regexp}
      operands: file...
    # With no operand, -r would search the working directory.
    - flags: -r --recursive
      options: {text: --exclude --exclude-dir --include}
      operands: text tree tree...
egrep: *grep
fgrep: *grep
zgrep:
  flags: -a -c -E -F -H -h -i -l -n -o -v -w
  options: {number: -A -B -C -m}
  operands: text file...

sort: # not -o, -T, --compress-program or --files0-from
  flags: -b -d -f -g -h -M -n -r -s -u -V -z --general-numeric-sort --human-numeric-sort --ignore-case
    --numeric-sort --reverse --stable --unique --version-sort
  options: {text: -t --field-separator, fields: -k --key}
  operands: file...
uniq: # a second operand is written
  flags: -c -D -d -i -u --count --ignore-case --repeated --unique
  options: {number: -f -s -w --check-chars --skip-chars --skip-fields}
  operands: file?
cut:
  flags: -s --complement --only-delimited
  options: {text: -b -c -d -f --bytes --characters --delimiter --fields --output-delimiter}
  operands: file...
tr:
  flags: -C -c -d -s -t -- --complement --delete --squeeze-repeats
  operands: text text?
column:
  flags: -t -x --table
  options: {text: -s --separator}
  operands: file...
paste:
  flags: -s
  options: {text: -d}
  operands: file...
fold:
  flags: -s
  options: {number: -w}
  operands: file...
numfmt:
  flags: --header
  options: {name: --field --from --from-unit --suffix --to --to-unit}
  operands: amount...
sed: # not -i or -f
  flags: -E -n -r --quiet --regexp-extended
  forms:
    - operands: sed-script file...
    - options: {sed-script: -e --expression}
      requires: [-e --expression]
      operands: file...
awk: &awk
  options: {text: -F}
  operands: awk-program file...
gawk: *awk
mawk: *awk
jq:
  flags: -C -c -M -r -S -s --compact-output --raw-output --slurp --sort-keys
  operands: jq-filter file...
