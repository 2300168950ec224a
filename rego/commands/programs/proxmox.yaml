# Proxmox VE. Its programs accept abbreviated subcommands; only the full ones pass.
pveversion:
  flags: -v --verbose
qm: # not showcmd, cloudinit, monitor, terminal or guest exec. config and pending mask cipassword.
  style: words
  forms:
    - commands: [list]
      flags: --full
    - commands: [status]
      flags: --verbose -verbose
      operands: number
    - commands: [config]
      flags: --current
      options: {name: --snapshot}
      operands: number
    - commands: [listsnapshot, pending]
      operands: number
    - commands: [agent, guest cmd]
      operands: number (get-fsinfo|get-host-name|get-osinfo|get-time|info|network-get-interfaces|ping)
pct: # not config or pending, which show the environment, nor df, which mounts the container's volumes
  style: words
  forms:
    - commands: [cpusets, list]
    - commands: [status]
      flags: --verbose -verbose
      operands: number
    - commands: [listsnapshot]
      operands: number
pvesm: # not scan, which contacts a server, or extractconfig
  style: words
  forms:
    - commands: [status]
      flags: --enabled
      options: {fields: --content --storage -content -storage}
    - commands: [list]
      options: {fields: --content --vmid -content -vmid}
      operands: name
    - commands: [path]
      operands: word
    - commands: [lvmscan, scan lvm, scan zfs, zfsscan]
pvesh:
  style: words
  forms:
    - commands: [get, ls]
      flags: --noborder --noheader
      options:
        fields: --content --limit --max --output-format --since --source --start --type
          --typefilter --until --vmid
        (0|1): --errors --full
      operands: pve-path
pvecm:
  forms:
    - commands: [nodes, status]
pvenode:
  style: words
  options: {name: --output-format}
  forms:
    - commands: [cert info, config get]
    - commands: [task list]
      flags: --errors
      options: {name: --limit --since --source --start --typefilter --until --vmid}
    - commands: [task log, task status]
      operands: word
pvesr:
  forms:
    - commands: [list, status]
      options: {number: --guest}
pveam:
  forms:
    - commands: [available]
      options: {name: --section}
    - commands: [list]
      operands: name
pveceph:
  forms:
    - commands: [lspools, pool ls, status]
      options: {name: --output-format}
pveum: # not tokens, second factors or realms
  forms:
    - commands: [acl list, group list, pool list, role list]
      options: {name: --output-format}
ha-manager:
  forms:
    - commands: [config, groupconfig, rules config, status]
      flags: --verbose
pve-firewall:
  forms:
    - commands: [compile, localnet, status]
pvedaemon: &daemon
  forms:
    - commands: [status]
pveproxy: *daemon
pvescheduler: *daemon
pvestatd: *daemon
proxmox-boot-tool:
  forms:
    - commands: [kernel list, status]
proxmox-backup-manager:
  forms:
    - commands: [datastore list, disk list, garbage-collection list, task list, versions]
      flags: --all --verbose
    - commands: [garbage-collection status]
      operands: name
corosync-quorumtool: # not -e, -v or -m
  flags: -i -l -p -s
corosync-cfgtool: # not -H, -k or -R
  flags: -b -n -s
  requires: [-n -s]
