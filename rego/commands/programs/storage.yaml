# Disks, file systems, LVM and ZFS.
lsblk:
  flags: -a -b -D -d -f -i -J -l -m -n -O -P -p -r -S -s -t --all --bytes --discard --fs --json --list --nodeps
    --noheadings --paths --scsi --topology
  options: {fields: -e -I -o -x --exclude --include --output --sort}
  operands: device...
blkid: # not -c, -g or -w
  flags: -p
  options: {word: -L -o -s -t -U}
  operands: device...
findmnt: # not -p, which polls, or -F
  flags: -A -a -b -D -J -l -m -n -R -r -s -u -x --df --fstab --json --list --noheadings --real --submounts
    --verbose --verify
  options: {fields: -O -o -t --options --output --types, path: -M -S -T --mountpoint --source --target}
  operands: path?
mount: # an operand or -a mounts
  flags: -l
  options: {fields: -t}
swapon:
  flags: -s --bytes --noheadings --summary
  optional: {fields: --show}
  requires: [-s --show --summary]
zramctl: {}
losetup:
  flags: -a -J -l --all --list
fdisk: &fdisk
  flags: -l --list
  requires: [-l --list]
  operands: device...
sfdisk: *fdisk
gdisk:
  style: plain
  operands: (-l) device
sgdisk:
  flags: -p --print
  requires: [-p --print]
  operands: device
parted:
  flags: -m -s --script
  forms:
    - flags: -l --list
      requires: [-l --list]
    - operands: device (print) (free)?
blockdev:
  style: words
  flags: --getbsz --getpbsz --getra --getro --getsize64 --getss --getsz --report
  operands: device...
smartctl: # not -t, -s, -o, -S or -X, nor logs that can be set or reset
  flags: -A -a -c -H -i -j -x --all --attributes --health --info --json --scan --xall
  options:
    (devstat|error|selftest|xerror|xselftest): -l --log
    word: -d --device
  operands: device?
nvme:
  forms:
    - commands: [error-log, id-ctrl, id-ns, list, list-subsys, smart-log]
      flags: -H
      options: {(json|normal): -o --output-format}
      operands: device?
hdparm:
  style: plain
  operands: (-C|-I|-i) device
mdadm:
  flags: -b -D -E -Q -s -v --brief --detail --examine --query --scan --verbose
  requires: [-D -E -Q --detail --examine --query]
  operands: device...
dmsetup: # not table, which can show keys
  forms:
    - commands: [deps, info, ls, status]
      flags: -c --tree
      operands: name?
multipath:
  style: plain
  operands: (-l|-ll) name?
drbdadm:
  forms:
    - commands: [status]
      operands: name?
cryptsetup:
  forms:
    - commands: [status]
      operands: name
iscsiadm:
  options: {(session): -m --mode, (0|1|2): -P --print}
  requires: [-m --mode]
tune2fs:
  style: plain
  operands: (-l) device
dumpe2fs:
  flags: -h
  operands: device
xfs_info: # given a file, its error quotes the first bytes
  operands: device
btrfs: # not device stats -z
  forms:
    - commands: [balance status, device stats, device usage, fi df, fi show, fi usage, filesystem df,
        filesystem show, filesystem usage, qgroup show, scrub status, subvolume list, subvolume show]
      flags: -h -T
      operands: place?
nfsstat: # not -Z, which never ends
  flags: -c -m -n -r -s
exportfs:
  flags: -s -v
repquota:
  flags: -a -g -s -u
  operands: place...

lvs: &lvm-report # not --config
  flags: -a -v --all --noheadings --nosuffix --segments --verbose
  options: {fields: -o --options --reportformat --units, order: -O --sort, text: -S --select --separator}
  operands: path...
pvs: *lvm-report
vgs: *lvm-report
lvdisplay: &lvm-display
  flags: -a -C -c -m -s -v --columns --maps --short
  options: {fields: --units}
  operands: path...
pvdisplay: *lvm-display
vgdisplay: *lvm-display
lvscan: {}
pvscan: {}
vgscan: {}

zpool: # not -c, which runs scripts. A trailing number repeats for ever, so pools start with a letter.
  forms:
    - commands: [status]
      flags: -D -d -e -g -i -j -L -P -p -s -t -v -x --json
      operands: label...
    - commands: [list]
      flags: -g -H -j -L -P -p -v --json
      options: {fields: -o}
      operands: label...
    - commands: [iostat]
      flags: &iostat -g -H -L -l -P -p -q -r -v -w -y
      operands: label...
    - commands: [iostat]
      flags: *iostat
      operands: seconds count
    - commands: [iostat]
      flags: *iostat
      operands: label seconds count
    - commands: [get]
      flags: -H -j -p --json
      options: {fields: -o}
      operands: fields label...
    - commands: [history]
      flags: -i -l
      operands: label...
    - commands: [events] # not -c or -f
      flags: -H -v
      operands: label?
    - commands: [version]
zfs:
  forms:
    - commands: [get, groupspace, holds, list, userspace]
      flags: -H -j -p -r --json
      options: {fields: -o -S -s -t, number: -d}
      operands: path...
    - commands: [mount, version]
    - flags: --version
arc_summary: &arc-summary
  flags: -a -d -g -r
  options: {name: -s --section}
arcstat: &arcstat # not -o
  forms:
    - {}
    - operands: seconds count
zarcsummary: *arc-summary # their names since OpenZFS 2.4
zarcstat: *arcstat
