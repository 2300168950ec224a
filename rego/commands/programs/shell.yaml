# What glues a script together, and programs that pass only when asked for their version.
echo:
  style: plain
  operands: text...
printf:
  style: plain
  operands: printf-format text...
"true": {}
"false": {}
pwd:
  flags: -L -P
cd:
  operands: absolute
sleep:
  operands: seconds
test: # not -v, which evaluates subscripts
  style: plain
  operands: (-b|-d|-e|-f|-L|-r|-S|-s|-w|-x) absolute
"[":
  style: plain
  operands: (-b|-d|-e|-f|-L|-r|-S|-s|-w|-x) absolute (])
which:
  flags: -a
  operands: name...
whereis:
  flags: -b
  operands: name...
type:
  flags: -a -p -t
  operands: name...
command: # without -v it runs the program
  style: plain
  operands: (-v|-V) name name...
ulimit: # an operand would set the limit
  flags: -a -c -H -l -m -n -S -s -u -v
umask: {}

bash: &version
  style: plain
  operands: (--version)
containerd: *version
curl: *version
gcc: *version
git: *version
mariadb: *version
mysql: *version
perl: *version
php: &short-version
  style: plain
  operands: (--version|-v)
node: *short-version
ruby: *short-version
redis-server: *short-version
psql: &capital-version
  style: plain
  operands: (--version|-V)
python: *capital-version
python3: *capital-version
qemu-system-x86_64: *version
rsync: *version
java:
  style: plain
  operands: (--version|-version)
ssh:
  style: plain
  operands: (-V)
nginx: &server-version # -t creates files, and -T shows the whole configuration
  style: plain
  operands: (-v|-V)
apache2: *server-version
haproxy: *server-version
httpd: *server-version
