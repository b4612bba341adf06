//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/attempt"
	"example.com/lab/internal/exit"
	"example.com/lab/provision"
)

func sshCommand() *cobra.Command {
	cmd := onGuest(&cobra.Command{
		Use: "ssh [-- COMMAND...]", Short: "Log in to a guest, or run one command in it", GroupID: groupEveryone,
		Long: "Log in to a guest, or run one command in it and exit with its status.\n" +
			"One word is a command line for the guest's shell; several are a program and its arguments.",
	}, func(cmd *cobra.Command, guest *provision.Guest, args []string) error {
		client, err := guest.Node().SSH(cmd.Context())
		if err != nil {
			return err
		}
		if _, err := guest.MarkUsed(); err != nil {
			return err
		}
		if len(args) > 1 {
			for i, arg := range args {
				args[i] = wire.Quote(arg)
			}
		}
		return attempt.WhileTimeLasts(cmd.Context(), guest.Dir(), func(ctx context.Context) error {
			status, err := client.Login(ctx, strings.Join(args, " "), os.Stdin, os.Stdout, os.Stderr)
			return cmp.Or(err, exit.Status(status).Err())
		})
	})
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func sshConfigCommand() *cobra.Command {
	return onGuest(&cobra.Command{
		Use: "ssh-config", Short: "Print an OpenSSH block for ssh and scp to zain@" + provision.Address,
		GroupID: groupEveryone, Args: cobra.NoArgs,
		Example: "  lab ssh-config >lab.ssh && ssh -F lab.ssh zain@" + provision.Address,
	}, func(cmd *cobra.Command, guest *provision.Guest, _ []string) error {
		if err := attempt.CheckNoClock(guest.Dir()); err != nil {
			return err
		}
		config, err := guest.Node().SSHConfig(cmd.Context())
		fmt.Fprint(cmd.OutOrStdout(), config)
		return err
	})
}

func kubeconfigCommand() *cobra.Command {
	return onGuest(&cobra.Command{
		Use: "kubeconfig", Short: "Print a kubeconfig for the host's kubectl", GroupID: groupEveryone,
		Args:    cobra.NoArgs,
		Example: "  (umask 077; lab kubeconfig >lab.kubeconfig) && kubectl --kubeconfig lab.kubeconfig get nodes",
	}, func(cmd *cobra.Command, guest *provision.Guest, _ []string) error {
		if err := attempt.CheckNoClock(guest.Dir()); err != nil {
			return err
		}
		config, err := guest.Node().Kubeconfig(cmd.Context())
		fmt.Fprint(cmd.OutOrStdout(), config)
		return err
	})
}

// proxyCommand is the process that an online guest's way out lives in.
func proxyCommand() *cobra.Command {
	return onGuest(&cobra.Command{Use: provision.ProxyCommand + " PIDFILE", Hidden: true, Args: cobra.ExactArgs(1)},
		func(cmd *cobra.Command, guest *provision.Guest, args []string) error {
			return guest.Node().Proxy(cmd.Context(), args[0])
		})
}
