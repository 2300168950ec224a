package sshsim

// canned holds what a program prints, by its name, or by its name and first
// operand. HOST stands for the host name, and NAME for the last operand.
var canned = map[string]string{
	"true": "", "cd": "", "rm": "", "mkdir": "", "touch": "", "chmod": "", "chown": "", "cp": "", "mv": "",
	"kill": "", "reboot": "", "sync": "", "systemctl": "",

	"hostname": "HOST\n",
	"whoami":   "root\n",
	"pwd":      "/root\n",
	"id":       "uid=0(root) gid=0(root) groups=0(root)\n",
	"nproc":    "4\n",
	"uname":    "Linux HOST 6.12.48+deb13-amd64 #1 SMP PREEMPT_DYNAMIC Debian 6.12.48-1 x86_64 GNU/Linux\n",
	"uptime":   " 09:14:02 up 41 days,  3:07,  0 users,  load average: 0.21, 0.17, 0.12\n",
	"df": `Filesystem      Size  Used Avail Use% Mounted on
udev            3.9G     0  3.9G   0% /dev
tmpfs           794M  692K  793M   1% /run
/dev/sda1        32G   27G  3.4G  89% /
tmpfs           3.9G     0  3.9G   0% /dev/shm
`,
	"du": "1.2G\t/var/cache\n4.8G\t/var/lib\n17G\t/var/log\n212M\t/var/www\n",
	"free": `               total        used        free      shared  buff/cache   available
Mem:           7.8Gi       2.1Gi       1.4Gi        38Mi       4.6Gi       5.7Gi
Swap:          975Mi          0B       975Mi
`,
	"lsblk": `NAME   MAJ:MIN RM  SIZE RO TYPE MOUNTPOINTS
sda      8:0    0   33G  0 disk
├─sda1   8:1    0   32G  0 part /
└─sda2   8:2    0  975M  0 part [SWAP]
`,
	"ps": `USER         PID %CPU %MEM    VSZ   RSS TTY      STAT START   TIME COMMAND
root           1  0.0  0.1  22516 13204 ?        Ss   Nov25   2:41 /sbin/init
root         612  0.0  0.1  11768  7612 ?        Ss   Nov25   0:03 sshd: /usr/sbin/sshd -D
root         731  0.0  0.0  14536  2316 ?        Ss   Nov25   0:00 nginx: master process /usr/sbin/nginx
www-data     732  1.3  0.2  16212 18440 ?        S    Nov25 771:09 nginx: worker process
`,
	"ss": `Netid State  Recv-Q Send-Q Local Address:Port Peer Address:Port
tcp   LISTEN 0      128          0.0.0.0:22        0.0.0.0:*
tcp   LISTEN 0      511          0.0.0.0:80        0.0.0.0:*
`,
	"ip": `1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue state UNKNOWN
    inet 127.0.0.1/8 scope host lo
2: ens18: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc fq_codel state UP
    inet 192.0.2.21/24 brd 192.0.2.255 scope global ens18
`,
	"ip route":             "default via 192.0.2.1 dev ens18\n192.0.2.0/24 dev ens18 proto kernel scope link src 192.0.2.21\n",
	"systemctl is-active":  "active\n",
	"systemctl is-enabled": "enabled\n",
	"systemctl status": `● NAME.service
     Loaded: loaded (/usr/lib/systemd/system/NAME.service; enabled; preset: enabled)
     Active: active (running)
   Main PID: 731 (NAME)
      Tasks: 5 (limit: 9472)
     Memory: 24.6M
`,
	"nginx":       "nginx: configuration file /etc/nginx/nginx.conf test is successful\n",
	"journalctl":  syslog,
	"dmesg":       "[    0.000000] Linux version 6.12.48+deb13-amd64\n[    1.912044] EXT4-fs (sda1): mounted filesystem with ordered data mode\n",
	"pveversion":  "pve-manager/9.2.11 (running kernel: 6.14.11-4-pve)\n",
	"apt list":    "Listing...\nopenssl/stable-security 3.5.4-1~deb13u2 amd64 [upgradable from: 3.5.4-1~deb13u1]\n",
	"apt":         aptReading + "0 upgraded, 0 newly installed, 0 to remove and 1 not upgraded.\n",
	"apt update":  "Hit:1 http://deb.debian.org/debian trixie InRelease\nReading package lists...\n",
	"apt upgrade": aptReading + "1 upgraded, 0 newly installed, 0 to remove and 0 not upgraded.\nSetting up openssl (3.5.4-1~deb13u2) ...\n",
	"apt install": aptReading + "0 upgraded, 1 newly installed, 0 to remove and 1 not upgraded.\nSetting up NAME ...\n",
}

const aptReading = "Reading package lists...\nBuilding dependency tree...\n"

const syslog = `Jan 05 06:25:01 HOST systemd[1]: Starting logrotate.service - Rotate log files...
Jan 05 06:25:01 HOST logrotate[48211]: error: nginx:3 unknown option 'dayly' -- ignoring line
Jan 05 06:25:02 HOST systemd[1]: Finished logrotate.service - Rotate log files.
Jan 05 09:13:58 HOST sshd[51007]: Accepted publickey for root from 192.0.2.10 port 50122 ssh2
`

var seedFiles = map[string]string{
	"/etc/hostname":          "HOST\n",
	"/etc/hosts":             "127.0.0.1 localhost\n192.0.2.21 HOST\n",
	"/etc/motd":              "This host is simulated.\n",
	"/etc/os-release":        "PRETTY_NAME=\"Debian GNU/Linux 13 (trixie)\"\nID=debian\nVERSION_ID=\"13\"\n",
	"/etc/shadow":            "root:*:20100:0:99999:7:::\n",
	"/etc/logrotate.d/nginx": "/var/log/nginx/*.log {\n\tmissingok\n\tdayly\n\trotate 14\n\tcompress\n}\n",
	"/etc/nginx/nginx.conf":  "user www-data;\nworker_processes 2;\n\nevents {\n\tworker_connections 768;\n}\n\nhttp {\n\tinclude /etc/nginx/sites-enabled/*;\n}\n",
	"/proc/loadavg":          "0.21 0.17 0.12 1/184 51012\n",
	"/var/log/syslog":        syslog,

	"/var/log/nginx/error.log": "2027/01/05 08:41:17 [warn] 732#732: 768 worker_connections are not enough\n",
}
