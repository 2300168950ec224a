// Interlock stands between AI agents and infrastructure. Run it with no
// arguments for a list of its commands.
package main

import (
	"os"

	"interlock/internal/cli"
)

func main() { os.Exit(cli.Main()) }
