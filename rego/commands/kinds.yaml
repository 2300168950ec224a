# The kinds of word that may be an operand or an option's value. A pattern is
# RE2 and must match the whole word. None should admit an option by accident.
kinds:
  # These three are decided by the rules.
  text: {means: text}
  file: {means: a file whose contents may be read}
  tree: {means: a directory whose whole contents may be read}

  path:
    means: a path
    pattern: '[^-\n][^\n]*'
  paths:
    means: a path
    pattern: '[^-\n][^\n]*'
    globs: true
  absolute: {means: an absolute path, pattern: '/[\w./:+-]*'}
  # Programs open these two, and to open /dev/watchdog is to reboot the machine.
  device:
    means: a disk under /dev
    pattern: '/dev/((dm-|drbd|hd|loop|md|mmcblk|nvme|rbd|sd|sg|sr|vd|xvd|zd)\w*|(bus|disk|mapper|md|pve|zvol|[\w-]*vg[\w-]*)(/\w[\w.:+-]*)+)'
  place:
    means: a plain absolute path or a disk
    pattern: '\.|/|/\w[\w.:+-]*(/[\w*][\w.:+*-]*)*/?'
    except: '/proc/.+|/dev/(char|fd|n?st[0-9]|std|tty|watchdog|.*\*).*'
    globs: true
  name: {means: a plain name, pattern: '\w[\w.:@+-]*'}
  label: {means: a name that starts with a letter, pattern: '[A-Za-z][\w.:-]*'}
  names: {means: a name or a pattern of names, pattern: '[\w*][\w.:@+*?\\-]*'}
  word: {means: a plain word, pattern: '\w[\w.:@+/,=#%-]*'}
  fields: {means: a list of names, pattern: '[\w%+][\w%+.:,/=-]*'}
  order: {means: a sort order, pattern: '[+-]?[a-z%][a-z%_]+(,[+-]?[a-z%_]+)*'}
  number: {means: a number, pattern: '[0-9]+'}
  numbers: {means: a list of numbers, pattern: '[0-9]+(,[0-9]+)*'}
  amount: {means: an amount, pattern: '[+-]?[0-9]+(\.[0-9]+)?[A-Za-z]{0,3}'}
  time: {means: a time, pattern: '-?[0-9][\w :.+-]*|[A-Za-z@+][\w :.+-]*'}
  clock: {means: a time of day, pattern: '[0-9]{2}:[0-9]{2}(:[0-9]{2})?'}
  address: {means: a numeric address, pattern: '[0-9]{1,3}(\.[0-9]{1,3}){3}|[0-9a-f]*:[0-9a-f:]+'}

  # Sampling must end by itself.
  seconds: {means: a pause of at most 10 seconds, pattern: '[1-9]|10|0\.[0-9]+'}
  count: {means: a count from 1 to 60, pattern: '[1-9]|[1-5][0-9]|60'}

  date-format: {means: a +FORMAT, pattern: '\+.*'}
  # bash assigns a variable for %n, and zsh evaluates the argument of %d.
  printf-format: {means: 'a format with only %s', pattern: '([^%\\-]|\\[nt]|%%|%-?[0-9]{0,3}s)([^%\\]|\\[nt]|%%|%-?[0-9]{0,3}s)*'}
  sysctl-key: {means: the name of a setting, pattern: '[a-z]+([./][\w-]+)*'}
  find-mode: {means: a mode, pattern: '[-/]?([0-7]+|[ugoa]+[=+][rwxst]+)'}
  journal-match: {means: a FIELD=value match or a boot, pattern: '[A-Z_][A-Z0-9_]*=.*|\+|[0-9a-f]+'}
  rpm-operand: {means: a package or an absolute path, pattern: '[\w*][\w.*+-]*|/[\w./+-]*'}
  installed: {means: an installed program or library, pattern: '/(boot|lib|lib64|s?bin|usr)(/\w[\w.+-]*)+'}
  compose-file: {means: a Compose file, pattern: '(/\w[\w.-]*)*/(docker-)?compose[\w.-]*\.ya?ml'}
  certificate: {means: a certificate file, pattern: '/(etc|usr|var|opt|srv)(/\w[\w.-]*)+\.(crt|pem|cer)'}

  # A host name here would be looked up, which sends it to a name server.
  socket-filter:
    means: a filter by state, port or numeric address
    pattern: ' *<<socket_term>>( +<<socket_term>>)* *'
  lsof-socket: {means: a protocol and port, pattern: '<<lsof_socket>>'}
  lsof-state: {means: a protocol and state, pattern: '(tcp|udp|TCP|UDP):[\w,^]+'}
  lsof-operand: {means: a path or a port, pattern: '/[\w./+-]*|\+[Dd]|\+L1?|<<lsof_socket>>'}
  fuser-operand: {means: a path or a port, pattern: '/[\w./+-]*|[0-9]+(/(tcp|udp))?'}

  # BSD's e and the column environ show environments.
  ps-letters: {means: a group of BSD options without e, pattern: '[acfhjlmnrsuvwxHSTZ]+'}
  ps-letters-o: {means: a group of BSD options without e, pattern: '[acfhwxH]*o'}
  ps-columns: {means: a list of harmless columns, pattern: '<<ps_column>>([, ]<<ps_column>>)*'}
  ps-order: {means: a sort order, pattern: '[+-]?<<ps_column>>(,[+-]?<<ps_column>>)*'}
  # When its arguments fail, ps reads them all again as BSD options, so `ps -u axe`
  # is `ps u axe`. A name must lack the e, or fail as BSD options too.
  ps-name:
    means: a name that ps cannot take for options
    pattern: '[a-df-z0-9_][a-df-z0-9_.,-]*|[ac-hjlmnq-su-x]*[bdiyz_][a-z0-9_.,-]*|apache2?|ceph(-[a-z]+)?|node|postgres|pve[a-z-]+'

  # The journal keeps the environment of a process that crashed, in COREDUMP_ENVIRON.
  journal-format: {means: a format that shows only the message, pattern: 'cat|short(-[a-z-]+)?|with-unit'}
  journal-fields:
    means: a list of fields that hold no environment
    pattern: '[A-Z_][A-Z0-9_]*(,[A-Z_][A-Z0-9_]*)*'
    except: '.*(COREDUMP|ENV).*'

  # Not Environment, Exec* or credentials.
  unit-properties:
    means: a list of properties that hold no secret
    pattern: '<<unit_property>>(,<<unit_property>>)*'
  # Not Config, which holds the environment.
  inspect-format:
    means: a template that shows only state, image, mounts or addresses
    pattern: '([^{}]*\{\{ *(json +|range +)?<<inspect_field>> *\}\}|[^{}]*\{\{ *end *\}\})+[^{}]*'
  list-format:
    means: a template of plain fields
    pattern: '([^{}-][^{}]*)?(\{\{ *(json +)?\.[\w.]* *\}\}[^{}]*)*'
  kube-resource:
    means: a resource that holds no secret
    pattern: '<<kube_resource>>(,<<kube_resource>>)*(/[a-z0-9][a-z0-9.-]*)?'
  kube-order: {means: a field of the metadata or status, pattern: '\{?\.?(lastTimestamp|(metadata|status)(\.\w+|\[[0-9]+\])+|spec\.nodeName)\}?'}
  kube-name: {means: a plain name, pattern: '[a-z0-9][a-z0-9.-]*'}
  pg: {means: a placement group, pattern: '[0-9]+\.[0-9a-f]+'}
  # Not the scans and URL queries, which contact other hosts, nor the guest agent, cloud-init, access
  # or a container's config, which holds its environment.
  pve-path:
    means: an API path that is known to be harmless
    pattern: '/?(version|pools(/<<id>>)?|storage|cluster/<<pve_cluster>>|nodes(/<<id>>(/<<pve_node>>)?)?)/?'

  # Printing, deleting and substituting. Not e, r or w, as commands or as flags.
  sed-script:
    means: a script that only prints, drops or substitutes
    pattern: '<<sed_command>>(; *<<sed_command>>)*;?'
  # Patterns, sums and print. No call, redirection, pipe, getline, ENVIRON, ARGV or unbounded loop.
  awk-program:
    means: a program that only selects, sums and prints
    pattern: ' *((BEGIN|END|<<awk_condition>>)? *\{ *<<awk_statement>>( *; *<<awk_statement>>)* *;? *\} *;? *)*<<awk_condition>>? *'
  # Not env, $ENV, import, input or anything that repeats.
  jq-filter:
    means: a filter that only selects fields
    pattern: '(<<jq_token>>|[ |,:()\[\]{}?<>=!])+'

fragments:
  id: '\w[\w.-]*'
  socket_term: >-
    [()]|and|or|not|state|exclude|[sd]port|src|dst|[=!<>]=?|eq|ne|[gl][te]|:[a-z0-9]+|[0-9]+(\.[0-9]+){3}(/[0-9]+)?(:[0-9]+)?|[0-9]+|all|connected|established|listening|closed|closing|last-ack|(time|close)-wait|syn-(sent|recv)|fin-wait-[12]
  lsof_socket: '[46]|[46]?(tcp|udp|TCP|UDP)(:[a-z0-9,-]+)?|[46]?:[a-z0-9,-]+'
  ps_column: >-
    (%cpu|%mem|args|bsdtime|c|cgroup|class|cls|cmd|comm|command|cputime|egid|egroup|etime|etimes|euid|euser|exe|f|flags|gid|group|label|lstart|lwp|maj_flt|min_flt|ni|nice|nlwp|oom|oomadj|pcpu|pgid|pgrp|pid|pmem|policy|ppid|pri|psr|pss|rss|rssize|rsz|rtprio|ruid|ruser|s|sess|sid|size|spid|start|start_time|stat|state|stime|sz|thcount|tid|time|tname|tt|tty|ucmd|uid|uname|unit|user|uss|vsize|vsz|wchan)(:[0-9]+)?=?
  unit_property: >-
    [A-Za-z]*(State|Timestamp|TimestampMonotonic|USec|PID)|(Memory|CPU|Tasks|Limit|IO|OOM)[A-Za-z]*|After|Before|Conflicts|ControlGroup|Description|DropInPaths|ExecMainCode|ExecMainStatus|FragmentPath|Group|Id|KillMode|NRestarts|Names|NeedDaemonReload|NextElapseUSecRealtime|Nice|PartOf|RequiredBy|Requires|Restart|Result|Slice|StatusText|TriggeredBy|Triggers|Type|User|Version|WantedBy|Wants|WorkingDirectory
  inspect_field: >-
    \.(State|Mounts|NetworkSettings|HostConfig\.RestartPolicy)(\.\w+)*|\.(Config\.Image|Created|HostConfig\.Memory|IPAddress|Id|Image|LogPath|Name|RestartCount)
  kube_resource: >-
    all|cronjobs?|cs|daemonsets?|deploy|deployments?|ds|endpoints|ep|events?|hpa|ing|ingress|ingresses|jobs?|namespaces?|no|nodes?|ns|po|pods?|pv|pvc|replicasets?|rs|sc|services?|statefulsets?|storageclass|sts|svc
  pve_cluster: >-
    backup|backup-info/not-backed-up|ceph/status|config/nodes|ha/(groups|resources|rules|status/(current|manager_status))|log|nextid|replication|resources|status|tasks
  pve_node: >-
    apt/(update|versions)|ceph/(osd|pool|status)|disks/(list|lvm|lvmthin|zfs)|dns|hardware/(pci|usb)|netstat|network|replication|services|status|storage(/<<id>>/(content|status))?|tasks(/UPID:[\w:.@!-]+/(log|status))?|time|version|(qemu|lxc)(/[0-9]+/(snapshot|status/current))?|qemu/[0-9]+/config

  # Seds disagree on a delimiter within brackets, so none may be there.
  sed_class: '\[\^?([^\]\[\\/|#^\n]|\[:[a-z]+:\])+\]'
  sed_regex: '([^/\\\[\n]|\\[^\n]|<<sed_class>>)*'
  sed_address: '[0-9]+|\$|/<<sed_regex>>/I?'
  sed_substitute: >-
    s/<<sed_regex>>/([^/\\\[\n]|\\[^\n])*/|s\|([^|\\\[\n]|\\[^\n]|<<sed_class>>)*\|([^|\\\[\n]|\\[^\n])*\||s#([^#\\\[\n]|\\[^\n]|<<sed_class>>)*#([^#\\\[\n]|\\[^\n])*#
  sed_command: '(<<sed_address>>(,(<<sed_address>>|\+[0-9]+))? *!?)?([pdq=]|<<sed_substitute>>[gIip0-9]*)'

  # A / is division only between two values, and opens a regular expression only
  # where no value precedes, just as awk reads it. A > is never beside print.
  awk_name: '\b([a-z]|avg|cnt|count|max|min|seen|sum|total|N[FR]|FNR)\b'
  awk_value: >-
    \(*(\$?(\b[0-9]+(\.[0-9]+)?\b|<<awk_name>>(\[(\$[0-9]+|<<awk_name>>)\])?)|\$\(NF *- *[0-9]+\)|"([^"\\\n]|\\[nt])*")\)*
  awk_expression: '<<awk_value>>( *[-+*/%]? *<<awk_value>>)*'
  awk_regex: '/([^/\\\["\n]|\\[^"\n]|\[\^?[^\]\[/\\"^\n]+\])+/'
  awk_test: '!?<<awk_regex>>|<<awk_expression>>( *([<>]=?|[=!]=) *<<awk_expression>>| *!?~ *<<awk_regex>>)?'
  awk_condition: '<<awk_test>>( *(&&|\|\||,) *<<awk_test>>)*'
  awk_statement: >-
    (for *\( *[a-z] +in +<<awk_name>> *\) *)?(if *\( *<<awk_test>> *\) *)?(printf?\b *(<<awk_expression>>( *, *<<awk_expression>>)*)?|<<awk_name>>(\[\$[0-9]+\])? *(\+\+|[-+]?= *<<awk_expression>>)|next|exit)

  jq_token: '\.(\w+\b)?|\b([0-9]+|and|first|keys|last|length|map|not|null|or|select|sort|sort_by|true|false|unique)\b|"[^"\\\n]*"'
