// Package cli is the interlock command: one file for each of its subcommands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"interlock/internal/daemon"
	"interlock/internal/fault"
)

// Main runs the command line, and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := root().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "interlock:", err)
	if cause, ok := errors.AsType[*fault.Error](err); ok && cause.Next != "" {
		fmt.Fprintln(os.Stderr, cause.Next)
	}
	return 1
}

func root() *cobra.Command {
	cmd := &cobra.Command{
		Use:           "interlock",
		Short:         "A gate between AI agents and infrastructure",
		Version:       daemon.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cmd.AddCommand(
		demoCommand(),
		initCommand(),
		doctorCommand(),
		serveCommand(),
		migrateCommand(),
		requestsCommand(),
		approveCommand(),
		rejectCommand(),
		freezeCommand(),
		unfreezeCommand(),
		backupCommand(),
		stdioCommand(),
		policyCommand(),
		auditCommand(),
		tokenCommand(),
		versionCommand(),
	)
	return cmd
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "interlock", daemon.Version()) },
	}
}
