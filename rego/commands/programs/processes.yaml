# Processes, memory and load.

# When its arguments conflict, ps reads them all again as BSD options, among
# which e shows environments. So -e passes only in combinations that cannot conflict.
ps:
  flags: -w --cumulative --headers --no-header --no-headers --no-heading
  options: {ps-order: --sort}
  forms:
    - flags: -A -a -F -f -H -j -L -l -m -T -u -x --forest
      operands: ps-letters...
    - flags: -A -a -F -f -H -j -L -l -m -T -x --forest
      options: {ps-columns: -o --format, numbers: -p -q --pid --ppid, ps-name: -C -G -U -u --user}
      operands: ps-letters...
    - operands: ps-letters-o ps-columns
    - flags: -e -F -f -H -l --forest
    - flags: -e -F -f -L -l
    - flags: -e -F -f -T -l
    - flags: -e -H -j
    - flags: -e -H --forest
      options: {ps-columns: -o --format}
    - flags: -e -L
      options: {ps-columns: -o --format}
    - flags: -e -T
      options: {ps-columns: -o --format}
top:
  flags: -1 -b -c -H -i -S -w
  options: {count: -n, seconds: -d, numbers: -p, fields: -o, name: -E -e -U -u}
  optional: {number: -w}
  requires: [-b, -n]
  operands: number?
pgrep:
  flags: -a -c -f -i -l -n -o -v -x --count --exact --full --list-full --list-name --newest --oldest
  options: {fields: -G -P -U -u --parent, text: -d}
  operands: text?
pidof:
  flags: -s -x
  operands: name...
pstree:
  flags: -A -a -c -g -h -l -n -p -s -T -t -u
  operands: name?
pmap:
  flags: -d -q -X -x
  operands: number...
pwdx:
  operands: number...
prlimit: # a limit with a value sets it, and an operand is run
  flags: --nofile --nproc
  options: {number: -p --pid}
lsof: # not -r or +r, which repeat, -D, which writes, or @host
  flags: -a -b -l -n -P -R -t -U -w
  options: {fields: -c -d -p -u}
  optional: {lsof-socket: -i, lsof-state: -s}
  operands: lsof-operand...
fuser: # not -k
  flags: -4 -6 -a -m -u -v
  options: {(file|tcp|udp): -n}
  operands: fuser-operand...
ipcs:
  flags: -a -l -m -p -q -s -t -u --human
lsns:
  flags: -J -l
  options: {fields: -o -p -t}
lslocks:
  flags: -J -u
  options: {fields: -o -p}

free:
  flags: -b -g -h -k -l -m -t -v -w --bytes --gibi --giga --human --kibi --kilo --mebi --mega --si --total --wide
  forms:
    - {}
    - options: {seconds: -s --seconds, count: -c --count}
      requires: [-c --count]
slabtop:
  flags: -o --once
  options: {name: -s --sort}
  requires: [-o --once]

# These sample for ever when given a pause and no count.
vmstat:
  flags: -a -D -d -m -n -s -t -w --active --disk --stats --timestamp --wide
  options: {label: -S --unit}
  forms: &sampling
    - {}
    - operands: seconds count
mpstat:
  flags: -A -u
  options: {fields: -I -P}
  forms: *sampling
pidstat: # not -e, which runs a program
  flags: -d -h -I -l -r -s -t -u -v -w --human
  options: {fields: -C -G -p}
  forms: *sampling
iostat:
  flags: -c -d -h -k -m -N -p -s -t -x -y -z --human
  forms:
    - operands: label...
    - operands: seconds count
    - operands: label seconds count
    - operands: device seconds count
sar: # not -o, which writes
  flags: -A -B -b -d -h -p -q -R -r -S -u -v -W -w
  options: {fields: -n -P, clock: -e -s, file: -f}
  forms: *sampling
iotop:
  flags: -a -b -k -o -P -q -t --batch --only
  options: {count: -n --iter, seconds: -d --delay}
  requires: [-b --batch, -n --iter]
taskset: &scheduling # a second operand sets it
  style: plain
  operands: (-p|-cp|-pc) number
chrt: *scheduling
lsipc: {}
