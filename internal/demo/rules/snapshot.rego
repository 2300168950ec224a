# The demo's one rule of its own, on top of the stock ones.
package interlock

review contains {
	"rule": "snapshot-first",
	"message": "A command that may change a guest gets a snapshot first.",
	"snapshot": true,
	"grant": "30m",
} if {
	input.action == "guest.exec"
	not is_read
}
