package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"interlock/internal/testenv"
)

// Binary is the path of the built program, during [Main].
var Binary string

// Main builds the program as it is released, and runs the tests. With
// INTERLOCK_TEST_RACE=1 it has the race detector, which makes them much slower.
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "interlock-e2e-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "interlock")
	build := exec.Command("go", "build", fmt.Sprint("-race=", os.Getenv("INTERLOCK_TEST_RACE") != ""), "-ldflags=-s", "-o", Binary, "./cmd/interlock")
	build.Dir = testenv.Root()
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Printf("building interlock: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}
