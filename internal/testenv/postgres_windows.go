package testenv

import "os/exec"

func dropRoot(*exec.Cmd) {}
