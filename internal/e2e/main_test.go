package e2e

import (
	"os"
	"testing"

	"interlock/internal/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
