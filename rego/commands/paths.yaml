# Whose contents may be shown without review. * matches within a name, ** across names.
paths:
  readable:
    - /var/log/**
    - /run/reboot-required
    - /run/reboot-required.pkgs
    - /var/run/reboot-required
    - /var/run/reboot-required.pkgs
    - /run/*.pid
    - /var/run/*.pid
    - /run/systemd/resolve/*resolv.conf

    # The kernel's state. Not kcore, kmsg, keys or kallsyms.
    - /proc/buddyinfo
    - /proc/cgroups
    - /proc/cmdline
    - /proc/cpuinfo
    - /proc/devices
    - /proc/diskstats
    - /proc/drbd
    - /proc/filesystems
    - /proc/interrupts
    - /proc/loadavg
    - /proc/locks
    - /proc/mdstat
    - /proc/meminfo
    - /proc/modules
    - /proc/mounts
    - /proc/net/*
    - /proc/net/bonding/*
    - /proc/net/stat/*
    - /proc/net/vlan/*
    - /proc/pagetypeinfo
    - /proc/partitions
    - /proc/pressure/*
    - /proc/schedstat
    - /proc/scsi/scsi
    - /proc/slabinfo
    - /proc/softirqs
    - /proc/spl/kstat/zfs/*stats
    - /proc/stat
    - /proc/swaps
    - /proc/sys/fs/**
    - /proc/sys/kernel/**
    - /proc/sys/net/**
    - /proc/sys/vm/*
    - /proc/uptime
    - /proc/version
    - /proc/vmstat
    - /proc/zoneinfo

    # A process's counters. Not its environment, memory or open files, nor what lies behind root and cwd.
    - /proc/*/cgroup
    - /proc/*/cmdline # as ps shows it
    - /proc/*/comm
    - /proc/*/io
    - /proc/*/limits
    - /proc/*/mountinfo
    - /proc/*/mounts
    - /proc/*/oom_score
    - /proc/*/oom_score_adj
    - /proc/*/sched
    - /proc/*/smaps_rollup
    - /proc/*/stat
    - /proc/*/statm
    - /proc/*/status
    - /proc/*/wchan

    # No ** under /sys: its links lead to firmware tables and device memory.
    - /sys/block/*/device/model
    - /sys/block/*/device/state
    - /sys/block/*/md/*
    - /sys/block/*/queue/*
    - /sys/block/*/size
    - /sys/block/*/stat
    - /sys/class/dmi/id/*_name
    - /sys/class/dmi/id/*_vendor
    - /sys/class/dmi/id/*_version
    - /sys/class/hwmon/*/*_input
    - /sys/class/net/*/*
    - /sys/class/net/*/bonding/*
    - /sys/class/net/*/statistics/*
    - /sys/class/thermal/*/temp
    - /sys/class/thermal/*/type
    - /sys/devices/system/clocksource/*/*_clocksource
    - /sys/devices/system/cpu/*/cpufreq/*
    - /sys/devices/system/cpu/online
    - /sys/devices/system/cpu/vulnerabilities/*
    - /sys/fs/cgroup/**
    - /sys/kernel/mm/*/*
    - /sys/module/kvm*/parameters/*
    - /sys/module/zfs/parameters/*

    # Settings in which a secret has no usual place.
    - /etc/*-release
    - /etc/apt/sources.list
    - /etc/apt/sources.list.d/*
    - /etc/chrony.conf
    - /etc/chrony/chrony.conf
    - /etc/debian_version
    - /etc/default/grub
    - /etc/default/locale
    - /etc/exports
    - /etc/fstab
    - /etc/group
    - /etc/hostname
    - /etc/hosts
    - /etc/hosts.allow
    - /etc/hosts.deny
    - /etc/issue
    - /etc/kernel/cmdline
    - /etc/locale.conf
    - /etc/logrotate.conf
    - /etc/mdadm/mdadm.conf
    - /etc/modprobe.d/*
    - /etc/modules
    - /etc/modules-load.d/*
    - /etc/motd
    - /etc/mtab
    - /etc/network/interfaces
    - /etc/network/interfaces.d/*
    - /etc/nsswitch.conf
    - /etc/passwd
    - /etc/protocols
    - /etc/resolv.conf
    - /etc/security/limits.conf
    - /etc/security/limits.d/*
    - /etc/services
    - /etc/shells
    - /etc/ssh/sshd_config
    - /etc/ssh/sshd_config.d/*.conf
    - /etc/sysctl.conf
    - /etc/sysctl.d/*
    - /etc/systemd/journald.conf
    - /etc/systemd/resolved.conf
    - /etc/systemd/timesyncd.conf
    - /etc/timezone
    - /usr/lib/os-release

    # Proxmox. Not the guests' files, which hold passwords and environments, nor datacenter.cfg with its proxy's password.
    - /etc/corosync/corosync.conf
    - /etc/pve/.members
    - /etc/pve/.version
    - /etc/pve/.vmlist
    - /etc/pve/ceph.conf
    - /etc/pve/corosync.conf
    - /etc/pve/firewall/*.fw
    - /etc/pve/ha/*.cfg
    - /etc/pve/jobs.cfg
    - /etc/pve/replication.cfg
    - /etc/pve/storage.cfg
    - /etc/vzdump.conf

  # Directories that grep -r may search.
  trees:
    - /var/log/**

  # Never readable, whatever is listed above or by a site.
  private:
    - /etc/gshadow*
    - /etc/pve/priv/**
    - /etc/shadow*
    - /etc/ssh/*_key
    - /etc/ssl/private/**
    - /proc/*/cwd/**
    - /proc/*/environ
    - /proc/*/fd/**
    - /proc/*/map_files/**
    - /proc/*/mem
    - /proc/*/root/**
    - /proc/*/task/**
    - /proc/kcore
    - /proc/kmsg
    - /proc/sys/**_key
    - /proc/sys/**_secret
    # Passwords typed as user names, first passwords, the environments of crashed processes, and recorded terminals.
    - /var/log/anaconda/**
    - /var/log/btmp*
    - /var/log/cloud-init*
    - /var/log/installer/**
    - /var/log/journal/**
    - /var/log/sudo-io/**
    - "**.env"
    - "**.key"
    - "**.keyring"
    - "**.pem"
    - "**/id_dsa*"
    - "**/id_ecdsa*"
    - "**/id_ed25519*"
    - "**/id_rsa*"
