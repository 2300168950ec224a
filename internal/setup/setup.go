// Package setup writes a first configuration, from flags and from answers.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"interlock/internal/config"
	"interlock/internal/identity"
)

// Options are what the flags said. Whatever is empty or nil is asked for.
type Options struct {
	// Config is the path of the file to write. The others go beside it.
	Config, DataDir   string
	Person, Agent     string
	Listen, PublicURL string
	SelfSigned        *bool
	OnePerson         *bool

	Cluster, ProxmoxURL, ProxmoxVersion string
	// Fingerprint confirms the node's certificate. CAFile is a copy of the cluster's CA.
	Fingerprint, CAFile string
	TokenID             string
	TokenSecret         config.Secret
}

// Dialog is the person who runs the command.
type Dialog struct {
	Out io.Writer
	// Read returns one answer, or [io.EOF] if nobody is there to give any. A secret one is not echoed.
	Read func(prompt string, secret bool) (string, error)
}

// interview is a set-up in progress.
type interview struct {
	Options
	Dialog
	// files are to be written beside the configuration, by their names.
	files map[string][]byte
	// The rest is for the templates.
	Pin                     string
	PersonToken, AgentToken string
}

// Run asks what it must, tries the token on the cluster, and then writes all
// its files or none. It replaces no file.
func Run(ctx context.Context, o Options, d Dialog) error {
	in := &interview{Options: o, Dialog: d, files: map[string][]byte{}, PersonToken: identity.NewToken(), AgentToken: identity.NewToken()}
	if _, err := os.Lstat(o.Config); err == nil {
		return existsError(o.Config)
	}
	for _, part := range []func() error{in.askPeople, in.askListener, func() error { return in.askProxmox(ctx) }} {
		if err := part(); err != nil {
			return err
		}
	}
	return in.finish()
}

func (in *interview) askPeople() error {
	err := in.ask(&in.Person, question{text: "Your name, as the first approver", flag: "person", usual: "admin"}, plainName)
	if err == nil {
		err = in.ask(&in.Agent, question{text: "The first agent's name", flag: "agent", usual: "assistant"}, plainName)
	}
	if err == nil {
		err = in.confirm(&in.OnePerson, "Guests tagged prod need two approvers. Is this a lab, where one is enough?", false)
	}
	if err == nil && *in.OnePerson {
		in.files[labRulesFile] = labRules
	}
	return err
}

func plainName(name string) (string, error) {
	if !config.IsName(name) {
		return "", errors.New(`a name has letters, digits, ".", "_" and "-", and starts with a letter or digit`)
	}
	return name, nil
}

func (in *interview) askListener() error {
	var host, port string
	err := in.ask(&in.Listen, question{text: "The address to listen on", flag: "listen", usual: config.Default().Listen}, func(text string) (_ string, err error) {
		if host, port, err = net.SplitHostPort(text); err != nil {
			return "", errors.New("it must be an address and a port, such as 0.0.0.0:7470")
		}
		return text, nil
	})
	if err != nil {
		return err
	}
	ip, _ := netip.ParseAddr(host)
	local := ip.IsLoopback() || host == "localhost"
	offer := "Make a self-signed certificate for it? If not, a reverse proxy must provide TLS."
	if local {
		offer = "Make a self-signed certificate for it? On loopback, none is needed."
	}
	if err := in.confirm(&in.SelfSigned, offer, !local); err != nil {
		return err
	}

	address := question{text: "The URL at which people and agents reach Interlock", flag: "public-url"}
	switch own := net.JoinHostPort(host, port); {
	case local && !*in.SelfSigned && in.PublicURL == "":
		in.PublicURL = "http://" + own
		return nil
	case *in.SelfSigned && host != "" && !ip.IsUnspecified():
		address.usual = "https://" + own
	}
	var public *url.URL
	err = in.ask(&in.PublicURL, address, func(text string) (_ string, err error) {
		if public, err = url.Parse(strings.TrimRight(text, "/")); err != nil || public.Scheme != "https" || public.Hostname() == "" || public.Path != "" {
			return "", errors.New("it must be like https://interlock.example.com:" + port)
		}
		return public.String(), nil
	})
	if err == nil && *in.SelfSigned {
		in.files[certFile], in.files[keyFile], err = selfSigned(public.Hostname())
	}
	return err
}

// question is one thing to ask for. It has no usual answer if one must be given.
type question struct {
	text, flag, usual string
	secret            bool
}

// ask fills in a value unless a flag has, and brings it into the form that accept returns.
func (in *interview) ask(value *string, q question, accept func(string) (string, error)) (err error) {
	if *value != "" {
		if *value, err = accept(*value); err != nil {
			return fmt.Errorf("--%s: %w", q.flag, err)
		}
		return nil
	}
	prompt := q.text + ": "
	if q.usual != "" {
		prompt = fmt.Sprintf("%s [%s]: ", q.text, q.usual)
	}
	for {
		answer, err := in.Read(prompt, q.secret)
		switch answer = strings.TrimSpace(answer); {
		case errors.Is(err, io.EOF) && q.usual == "":
			return fmt.Errorf("nothing was written, since an answer is missing: pass --%s", q.flag)
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case answer == "" && q.usual == "":
			continue
		case answer == "":
			answer = q.usual
		}
		accepted, mistake := accept(answer)
		if mistake == nil {
			*value = accepted
			return nil
		} else if err != nil {
			return fmt.Errorf("--%s: %w", q.flag, mistake)
		}
		fmt.Fprintf(in.Out, "That will not do: %v\n", mistake)
	}
}

func (in *interview) confirm(choice **bool, text string, usual bool) error {
	if *choice != nil {
		return nil
	}
	q := question{text: text + " (yes or no)", usual: "no"}
	if usual {
		q.usual = "yes"
	}
	return in.ask(new(string), q, func(answer string) (string, error) {
		switch strings.ToLower(answer) {
		case "y", "yes":
			*choice = new(true)
		case "n", "no":
			*choice = new(false)
		default:
			return "", errors.New("answer yes or no")
		}
		return answer, nil
	})
}

func (in *interview) beside(name string) string { return filepath.Join(filepath.Dir(in.Config), name) }
