package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"interlock/internal/testenv"
)

// Binary is the path of the built program, during [Main].
var Binary string

// Main builds the program, with the race detector if the tests have it, and runs the tests.
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "interlock-e2e-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "interlock")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-s", "-o", Binary, "./cmd/interlock")
	build.Dir = testenv.Root()
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Printf("building interlock: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}
