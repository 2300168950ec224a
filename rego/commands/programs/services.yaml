# The state of local services. None takes a host, a query or a configuration file.
apachectl: &apachectl
  style: plain
  operands: (-v|-V)
apache2ctl: *apachectl
mailq: {}
postqueue: # not -f
  flags: -j -p
  requires: [-j -p]
pg_lsclusters: {}
pg_isready:
  flags: -q
smbstatus:
  flags: -b -L -p -S
redis-cli:
  forms:
    - commands: [dbsize, ping, DBSIZE, PING]
    - commands: [info, INFO]
      operands: label?
