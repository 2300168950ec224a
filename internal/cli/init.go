package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"interlock/internal/config"
	"interlock/internal/setup"
)

func initCommand() *cobra.Command {
	var o setup.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first configuration for a Proxmox cluster",
		Long:  "Write a first configuration for a Proxmox cluster. Whatever the flags leave open is asked for. No file is replaced.",
		Args:  cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Config, "config", defaultConfig, "the `file` to write; the others go beside it")
	flags.StringVar(&o.DataDir, "data-dir", "", "the `folder` for the store (default data, beside the configuration)")
	flags.StringVar(&o.Person, "person", "", "the first approver's `name`")
	flags.StringVar(&o.Agent, "agent", "", "the first agent's `name`")
	onePerson := flags.Bool("one-person", false, "let one approver suffice for guests tagged prod, as in a lab")
	flags.StringVar(&o.Listen, "listen", "", "the `address` to listen on")
	selfSigned := flags.Bool("self-signed", false, "make a certificate for the listener; =false leaves TLS to a reverse proxy")
	flags.StringVar(&o.PublicURL, "public-url", "", "the `URL` at which people and agents reach Interlock")
	flags.StringVar(&o.Cluster, "cluster", "pve", "the cluster's `name` in Interlock")
	flags.StringVar(&o.ProxmoxURL, "proxmox-url", "", "the `address` of one of its nodes")
	flags.StringVar(&o.Fingerprint, "fingerprint", "", "the `SHA-256` of that node's certificate, which confirms it")
	flags.StringVar(&o.CAFile, "ca-file", "", "a copy of the cluster's pve-root-ca.pem, the `file` that confirms it too")
	flags.StringVar(&o.ProxmoxVersion, "proxmox-version", "", "the `version` for which to print the pveum commands: 8 or 9")
	flags.StringVar(&o.TokenID, "token-id", "interlock@pve!gate", "the API token's `id`")
	secretFile := flags.String("token-secret-file", "", "the `file` that holds its secret")
	noInput := flags.Bool("no-input", false, "ask nothing: take the usual answers, and fail where there is none")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if flags.Changed("one-person") {
			o.OnePerson = onePerson
		}
		if flags.Changed("self-signed") {
			o.SelfSigned = selfSigned
		}
		if o.DataDir == "" {
			o.DataDir = config.Default().DataDir
		} else if o.DataDir, err = filepath.Abs(o.DataDir); err != nil {
			return err
		}
		if *secretFile != "" {
			text, err := readSaved(*secretFile)
			if o.TokenSecret = config.Secret(strings.TrimSpace(string(text))); err != nil || o.TokenSecret == "" {
				return errors.Join(fmt.Errorf("--token-secret-file: %s holds no secret", *secretFile), err)
			}
		}
		read := keyboard(cmd)
		if *noInput {
			read = func(string, bool) (string, error) { return "", io.EOF }
		}
		return setup.Run(cmd.Context(), o, setup.Dialog{Out: cmd.OutOrStdout(), Read: read})
	}
	return cmd
}

// keyboard reads answers from a terminal or a pipe, one a line.
func keyboard(cmd *cobra.Command) func(prompt string, secret bool) (string, error) {
	lines, out, terminal := bufio.NewReader(os.Stdin), cmd.OutOrStdout(), int(os.Stdin.Fd())
	return func(prompt string, secret bool) (answer string, err error) {
		typed := term.IsTerminal(terminal)
		if typed && secret {
			text, err := askSecret(cmd, prompt)
			return string(text), err
		}
		fmt.Fprint(out, prompt)
		answer, err = interruptible(cmd.Context(), func() (string, error) { return lines.ReadString('\n') })
		if !typed || err != nil {
			fmt.Fprintln(out)
		}
		if answer != "" {
			return answer, nil // a last line needs no end
		}
		return "", err
	}
}
