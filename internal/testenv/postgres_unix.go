//go:build unix

package testenv

import (
	"os"
	"os/exec"
	"syscall"
)

// dropRoot gives a command and its folder to the user nobody, since PostgreSQL refuses to run as root.
func dropRoot(cmd *exec.Cmd) {
	const nobody = 65534
	if os.Geteuid() == 0 {
		check(os.Chown(cmd.Dir, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}
