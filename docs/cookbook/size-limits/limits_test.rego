package interlock_test

import data.interlock.fixture

test_size_limits[name] if {
	some name, [params, effect] in {
		"defaults": [{}, "allow"],
		"at the limits": [{"cores": 4, "sockets": 2, "memory": "16384", "scsi0": "local-lvm:200,ssd=1"}, "allow"],
		"an ISO": [{"ide2": "local:iso/debian-13.iso,media=cdrom"}, "allow"],
		"cores": [{"cores": 8, "sockets": 2}, "deny"],
		"memory": [{"memory": 32768}, "deny"],
		"memory as a property": [{"memory": "current=32768"}, "deny"],
		"two disks": [{"scsi0": "local-lvm:150", "virtio1": "ssd=1,file=tank:51"}, "deny"],
		"a container's disk": [{"rootfs": "local-lvm:500"}, "deny"],
	}
	fixture.decide(fixture.step("guest.create", {"api": {"params": params}})).effect == effect
}
