# The machine's own network state. Nothing here takes a host name or sends to an address.

# ip accepts any prefix of a word, and `ip link s` means set, so only these spellings pass.
ip: # not -batch, netns exec or xfrm
  style: words
  flags: -4 -6 -br -brief -c -color -d -details -h -human -j -json -o -oneline -p -pretty -s -stats -statistics
    --brief --color --details --json --oneline --stats
  forms:
    - commands: [a, addr, address, addrlabel, l, link, maddr, maddress, "n", neigh, neighbor, neighbour, netconf,
        netns, nexthop, r, ro, route, ru, rule, tunnel, vrf, netns list, vrf show]
    - commands: [a, addr, address, l, link, maddr, maddress, "n", neigh, neighbor, neighbour, netconf, nexthop,
        r, ro, route, ru, rule, tunnel]
      operands: (list|ls|lst|sh|show) word...
    - commands: [a s, addr s, r s, route s]
      operands: word...
    - commands: [r get, ro get, route get]
      operands: address word...
bridge:
  style: words
  flags: -c -d -j -p -s
  forms:
    - commands: [fdb, link, mdb, vlan]
    - commands: [fdb show, link show, mdb show, vlan show]
      operands: word...
tc:
  style: words
  flags: -d -j -p -s
  forms:
    - commands: [qdisc]
    - commands: [class show, filter show, qdisc show]
      operands: word...
ss: # not -K, -D, -E or -F
  flags: -0 -4 -6 -a -e -H -i -l -m -n -O -o -p -S -s -t -u -w -x --all --extended --info --ipv4 --ipv6
    --listening --memory --no-header --numeric --options --processes --summary --tcp --udp --unix
  operands: socket-filter...
netstat: # not -c
  flags: -4 -6 -a -e -g -i -l -n -o -p -r -s -t -u -v -W -w -x --all --interfaces --listening --numeric
    --program --route --statistics --tcp --udp
nstat: # without -s it updates its history file
  flags: -a -s -z
  requires: [-s]
  operands: names...
ifconfig: # a second operand configures
  flags: -a -s
  operands: label?
route:
  flags: -4 -6 -e -n
arp:
  flags: -a -e -n -v
  options: {label: -i}
ethtool: # settings follow the device, with capital options
  style: words
  flags: -a -c -g -i -k -l -m -P -S -T --driver --show-features --show-ring --statistics
  operands: label
brctl:
  forms:
    - commands: [show, showmacs, showstp]
      operands: label?
ovs-vsctl:
  forms:
    - commands: [list-br, show]
    - commands: [list-ports]
      operands: label
ifquery:
  flags: -a -c -r --check --running
  requires: [-c -r --check --running]
  operands: label...
nmcli: # not --show-secrets
  style: words
  flags: -p -t --pretty --terse
  options: {fields: -f -g --fields}
  forms:
    - {}
    - commands: [c, con, connection, d, dev, device, g, general, dev status, device status, general status]
    - commands: [c show, con show, connection show, d show, dev show, device show]
      flags: --active
      operands: name?
wg: # a second operand can name the private key
  forms:
    - {}
    - commands: [show]
      operands: label (allowed-ips|endpoints|latest-handshakes|listen-port|peers|transfer)?
    - commands: [show]
conntrack: # not -z, which zeroes counters
  flags: -C -L -S --count --dump --stats
  options: {label: -p --state, number: --dport --sport}
  requires: [-C -L -S --count --dump --stats]

iptables: &iptables # not -Z
  flags: -L -n -S -v -w -x --exact --line-numbers --list --list-rules --numeric --verbose
  options: {(filter|mangle|nat|raw|security): -t --table}
  requires: [-L -S --list --list-rules]
  operands: label?
ip6tables: *iptables
iptables-save: &iptables-save # not -f or -M
  flags: -c
  options: {(filter|mangle|nat|raw|security): -t}
ip6tables-save: *iptables-save
nft: # it joins its operands into a script, so they must be plain
  flags: -a -j -n -s -t --handle --json --numeric
  forms:
    - commands: [list]
      operands: name name...
ipset:
  forms:
    - commands: [list]
      flags: -n -t
      operands: name?
ufw:
  forms:
    - commands: [app list, show added, show listening, status, status numbered, status verbose, version]
firewall-cmd:
  style: words
  flags: --get-active-zones --get-default-zone --get-zones --list-all --list-all-zones --list-interfaces
    --list-ports --list-rich-rules --list-services --permanent --state
  options: {name: --zone}
fail2ban-client:
  forms:
    - commands: [banned, ping, version]
    - commands: [status]
      operands: name?
lldpctl:
  operands: label...
lldpcli:
  forms:
    - commands: [show neighbors]
rpcinfo:
  flags: -p -s
ipvsadm:
  flags: -L -l -n --list --numeric --rate --stats
  requires: [-L -l --list]
