# systemd and its journal. -H would contact another host, so it is never listed.
systemctl: # not cat or show-environment: units may hold secrets
  flags: -a -l -q --all --failed --full --no-legend --no-pager --plain --quiet --reverse --system --user --value
    --version
  options:
    fields: -o -t --output --state --type
    number: -n --lines
    unit-properties: -p --property
  forms:
    - {}
    - commands: [get-default, is-active, is-enabled, is-failed, is-system-running, list-automounts,
        list-dependencies, list-jobs, list-paths, list-sockets, list-timers, list-unit-files, list-units, status]
      operands: names...
    - commands: [show]
      requires: [-p --property]
      operands: names...
service:
  style: plain
  forms:
    - operands: name (status)
    - operands: (--status-all)
journalctl: # not -f, --vacuum-*, --rotate, --flush, --sync, --cursor-file or --setup-keys
  flags: -NUM -a -e -k -l -m -N -q -r -x --all --catalog --disk-usage --dmesg --fields --full --header
    --list-boots --merge --no-full --no-hostname --no-pager --no-tail --pager-end --quiet --reverse --system
    --user --utc --verify
  options:
    names: -t -u --identifier --unit --user-unit
    time: -S -U --since --until
    fields: -n -p --facility --lines --priority
    journal-fields: -F --field --output-fields
    text: -g --grep
  optional: {amount: -b --boot, name: --case-sensitive}
  operands: journal-match...
  forms:
    - options: {journal-format: -o --output}
    - options: {(json|json-pretty|verbose): -o --output}
      requires: [--output-fields]
systemd-analyze:
  flags: --no-pager
  forms:
    - {}
    - commands: [blame, time]
    - commands: [critical-chain, security]
      operands: name...
systemd-cgls:
  flags: -a -l --no-pager
  options: {name: -u --unit}
systemd-cgtop:
  flags: -b -c -i -m -p -t --batch
  options: {count: -n --iterations, number: --depth}
  requires: [-n --iterations]
systemd-detect-virt:
  flags: -c -q -v --container --vm
hostnamectl: # with an operand, its subcommands set
  flags: --pretty --static --transient
  forms:
    - {}
    - commands: [hostname, status]
timedatectl:
  flags: -a --all --no-pager --value
  options: {fields: -p --property}
  forms:
    - {}
    - commands: [list-timezones, show, show-timesync, status, timesync-status]
localectl:
  forms:
    - {}
    - commands: [status]
loginctl:
  flags: --no-legend --no-pager
  forms:
    - {}
    - commands: [list-seats, list-sessions, list-users, session-status, show-session, show-user, user-status]
      operands: name...
networkctl:
  flags: -a -l -s --all --no-legend --no-pager
  forms:
    - {}
    - commands: [list, lldp, status]
      operands: names...
resolvectl: # not query; dns and domain set, given a second operand
  flags: --no-pager
  forms:
    - {}
    - commands: [dns, domain, statistics, status]
      operands: name?
coredumpctl:
  flags: -1 -r --no-legend --no-pager
  options: {time: -S -U --since --until, number: -n}
  forms:
    - {}
    - commands: [list]
      operands: name...
udevadm:
  forms:
    - commands: [info]
      flags: -a --attribute-walk
      options: {word: -q --query, device: -n --name}
      operands: device?
supervisorctl:
  forms:
    - commands: [status]
      operands: name...
atq: {}
