package interlock

deny contains {"rule": "size-limits", "message": "A new guest gets at most 8 cores, 16 GiB and 200 GiB of disk."} if {
	input.action == "guest.create"
	not within_size_limits
}

# Stated as the safe condition, so that a value of an unforeseen form is denied.
within_size_limits if {
	new_guest_number("cores", 1) * new_guest_number("sockets", 1) <= 8
	new_guest_number("memory", 512) <= 16384
	sum(new_disk_sizes) <= 200
}

new_guest_number(name, unset) := to_number(value) if {
	value := sprintf("%v", [object.get(input.api.params, name, unset)])
	regex.match(`^\d+$`, value)
}

# A new disk is written STORAGE:GIB or, for a container, as a bare size.
new_disk_sizes := [to_number(match[1]) |
	some name, value in input.api.params
	regex.match(`^((scsi|sata|ide|virtio|mp|unused)\d+|rootfs)$`, name)
	some option in split(sprintf("%v", [value]), ",")
	some match in regex.find_all_string_submatch_n(`^(?:file=|volume=)?(?:[^:=]+:)?(\d+(?:\.\d+)?)$`, option, 1)
]
