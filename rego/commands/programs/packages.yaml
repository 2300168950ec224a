# What is installed. A package is named, never given as a file or URL, and no index is refreshed.
dpkg:
  style: words
  forms:
    - flags: -C -L -l -s -V --audit --get-selections --list --listfiles --print-architecture
        --print-foreign-architectures --status --verify --version --no-pager
      operands: names...
    - flags: -S --search
      operands: path...
dpkg-query:
  flags: -L -l -S -s -W --list --listfiles --no-pager --search --show --status
  options: {text: -f --showformat}
  operands: path...
apt: # not -o or -c, which can run programs
  flags: -q --version
  forms:
    - {}
    - commands: [depends, list, policy, rdepends, search, show]
      flags: -a --all-versions --installed --manual-installed --names-only --upgradable --upgradeable
      operands: names...
apt-cache:
  forms:
    - commands: [depends, madison, pkgnames, policy, rdepends, search, show, showpkg, stats]
      flags: --installed --names-only
      operands: names...
apt-get:
  flags: -q -s --dry-run --just-print --simulate
  forms:
    - commands: [autoremove, dist-upgrade, full-upgrade, upgrade]
      requires: [-s --dry-run --just-print --simulate]
apt-mark:
  forms:
    - commands: [showauto, showhold, showmanual]
      operands: names...
rpm: # not --eval, --pipe, --queryformat or -V, which run programs
  forms:
    # After -q, -i means info. Alone it installs.
    - flags: -a -c -d -f -i -l -q -R --all --changelog --last --provides --query --requires --whatprovides
        --whatrequires
      requires: [-q --query]
      operands: rpm-operand...
    - flags: --version
dnf: &dnf
  flags: -q --quiet
  forms:
    - commands: [history, history list, repolist]
    - commands: [history info]
      operands: number?
    - commands: [info installed, list installed]
      operands: names...
    - commands: [info, list]
      flags: --installed
      requires: [--installed]
      operands: names...
yum: *dnf
apk:
  forms:
    - commands: [info, list, policy, version]
      flags: -I -u -v --installed --upgradable
      operands: names...
snap:
  forms:
    - commands: [changes, list, services, version]
      flags: --all
      operands: name...
update-alternatives:
  style: plain
  operands: (--display|--list|--query) name
needs-restarting:
  flags: -r
  requires: [-r]
