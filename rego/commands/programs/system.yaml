# The machine, its users and its hardware.
uptime:
  flags: -p -s --pretty --since
uname:
  flags: -a -i -m -n -o -p -r -s -v --all --kernel-name --kernel-release --kernel-version --machine --nodename
hostname: # an operand, -F or -b sets it
  flags: -A -a -d -f -I -i -s --all-fqdns --all-ip-addresses --domain --fqdn --ip-address --long --short
date: # -s, or an operand without +, sets the clock
  flags: -R -u --rfc-email --universal --utc
  options: {time: -d --date, name: --rfc-3339, absolute: -r --reference}
  optional: {name: -I --iso-8601}
  operands: date-format?
arch: {}
hostid: {}
whoami: {}
logname: {}
tty: {}
users: {}
runlevel: {}
nproc:
  flags: --all
locale:
  flags: -a
getconf:
  flags: -a
  operands: name?
lsb_release:
  flags: -a -c -d -i -r -s --all --codename --description --id --release --short
id:
  flags: -G -g -n -r -u -Z --group --groups --name --user
  operands: name...
groups:
  operands: name...
getent: # not shadow, nor hosts with a name, which asks a name server
  forms:
    - commands: [group, passwd, protocols, services]
      operands: name...
    - commands: [hosts]
      operands: (localhost)?
who:
  flags: -a -b -H -l -q -r -s -T -u --all --boot --count --heading --runlevel
  forms:
    - {}
    - commands: [am i]
w:
  flags: -f -h -i -s -u
  operands: name?
last: # not -f
  flags: -NUM -a -F -i -R -w -x --fulltimes --fullnames --system
  options: {number: -n --limit, time: -p -s -t --present --since --until, name: --time-format}
  operands: word...
lastlog: # not -C or -S
  options: {number: -b -t --before --time, name: -u --user}
chage:
  flags: -i -l --list
  requires: [-l --list]
  operands: name
dmesg: # not -C, -c, -D, -E, -n, -w or -F
  flags: -d -e -H -k -P -r -T -t -u -x --ctime --decode --human --kernel --nopager --notime --reltime
  options: {fields: -f -l --facility --level --time-format, time: --since --until}
  optional: {name: -L --color}
sysctl: # not -w, -p, --system or key=value
  flags: -A -a -e -N -n --all --names --values
  options: {text: -r --pattern}
  operands: sysctl-key...
lsmod: {}
modinfo:
  flags: -d -n -p
  options: {name: -F -k}
  operands: name...
dkms:
  forms:
    - commands: [status]
getenforce: {}
sestatus: {}
aa-status: {}
apparmor_status: {}
mokutil:
  flags: --sb-state
  requires: [--sb-state]
efibootmgr:
  flags: -v --verbose
sshd:
  flags: -T -t
  requires: [-T -t]
openssl:
  style: words
  forms:
    - commands: [version]
      flags: -a
    - commands: [x509]
      flags: -dates -enddate -fingerprint -issuer -noout -serial -sha256 -startdate -subject -text
      options: {certificate: -in, number: -checkend, fields: -ext}
      requires: [-in, -noout]

lscpu:
  flags: -a -C -J -y --json
  optional: {fields: -e -p --extended --parse}
lsmem:
  flags: -a -b -J --summary
lspci: # not -q or -Q, which ask a name server
  flags: -D -k -m -n -t -v
  options: {fields: -s -d}
lsusb:
  flags: -t -v
  options: {fields: -s -d}
lsscsi:
  flags: -g -l -s -t -v
lshw: # not -dump
  style: words
  flags: -businfo -json -numeric -quiet -sanitize -short
  options: {name: -C -c -class}
dmidecode: # not --dump-bin
  flags: -q --quiet
  options: {fields: -s -t --string --type}
sensors: # not -s
  flags: -A -f -j -u
  operands: names...
numactl: # otherwise it runs a program
  flags: -H -s --hardware --show
  requires: [-H -s --hardware --show]
numastat:
  flags: -c -m -n -z
nvidia-smi:
  style: words
  flags: -L -q --list-gpus --query
  options: {fields: -d -i --format --query-compute-apps --query-gpu}
ipmitool: # the local controller only
  forms:
    - commands: [chassis status, chassis power status, fru, fru print, mc info, sdr, sdr elist, sdr list,
        sel, sel elist, sel info, sel list, sensor, sensor list]
    - commands: [sdr type]
      operands: name?

chronyc: # with no subcommand it reads commands from its input
  flags: -c -n
  forms:
    - commands: [activity, sources, sourcestats, tracking]
      flags: -a -v
ntpq:
  flags: -n -p -w
  requires: [-p]
ntpstat: {}
hwclock:
  flags: -r --show
  requires: [-r --show]
cal: {}
getsebool:
  flags: -a
  operands: name...
auditctl:
  style: plain
  operands: (-l|-s)
passwd:
  style: plain
  operands: (-S|--status) name?
bootctl:
  forms:
    - commands: [list, status]
cpupower:
  forms:
    - commands: [frequency-info, idle-info]
tuned-adm:
  forms:
    - commands: [active, list]
