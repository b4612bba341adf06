//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/lab/guest-images/addons"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/labguest"
	"example.com/lab/internal/progress"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

func guestCommands() []*cobra.Command {
	return slices.Concat([]*cobra.Command{
		upCommand(), runCommand(), testCommand(), teardownCommand(), statusCommand(), resetCommand(),
		sshCommand(), sshConfigCommand(), kubeconfigCommand(), imageCommand(), doctorCommand(), proxyCommand(),
		replayCommand(),
	}, learnerCommands())
}

// onHost makes a command's RunE from a function that needs this machine's guests.
func onHost(
	run func(cmd *cobra.Command, host *provision.Host, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		host, err := provision.Open(progress.New(os.Stderr))
		if err != nil {
			return err
		}
		return run(cmd, host, args)
	}
}

// onGuest gives cmd the --name flag, and a RunE that works on that guest.
func onGuest(
	cmd *cobra.Command, run func(cmd *cobra.Command, guest *provision.Guest, args []string) error,
) *cobra.Command {
	var name string
	nameFlag(cmd, &name)
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		guest, err := host.Find(name)
		if err != nil {
			return err
		}
		defer guest.Close()
		return run(cmd, guest, args)
	})
	return cmd
}

func nameFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "name", provision.DefaultName, "the guest's `name`")
	_ = cmd.RegisterFlagCompletionFunc("name", completeGuest) // the flag exists
}

func completeGuest(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	host, err := provision.Open(nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, guest := range host.Guests() {
		names = append(names, guest.Info().Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func connectFlag(cmd *cobra.Command, uri *string) {
	cmd.Flags().StringVar(uri, "connect", os.Getenv("LAB_CONNECT"),
		"run the guest in the existing libvirt at this `URI`, such as qemu:///system (or set LAB_CONNECT)")
}

// guestFlags are those of every command that may bring a guest up.
type guestFlags struct {
	name, kubernetes, accel, connect, network string
	fresh, online                             bool
	images, addons                            []string // only lab up has those flags
}

func (f *guestFlags) add(cmd *cobra.Command) {
	nameFlag(cmd, &f.name)
	flags := cmd.Flags()
	flags.StringVar(&f.kubernetes, "kubernetes", "",
		"the Kubernetes `version`, in place of the lab's or "+releases.Default)
	flags.StringVar(&f.accel, "accel", "auto", "auto, kvm (fail rather than emulate) or tcg (emulate)")
	connectFlag(cmd, &f.connect)
	flags.StringVar(&f.network, "network", provision.Restricted,
		"restricted, or bridge to put "+provision.Address+" on this host (needs --connect qemu:///system)")
	flags.BoolVar(&f.online, "online", false, "let the guest reach the network through a proxy on this host")
	flags.BoolVar(&f.fresh, "fresh", false, "install Kubernetes over SSH again, and replace the saved cluster")
}

// spec describes the guest that the flags and a lab, which may be nil, ask for.
func (f *guestFlags) spec(lab *labs.Lab) (provision.Spec, error) {
	spec := provision.Spec{
		Name: f.name, Kubernetes: f.kubernetes, Fresh: f.fresh, Online: f.online,
		Connect: f.connect, Bridge: f.network == provision.Bridged, Variant: provision.Variant{Addons: f.addons},
	}
	switch f.accel {
	case provision.KVM, provision.Emulation, provision.Untuned:
		spec.Accelerator = f.accel
	case "auto":
	default:
		return spec, fault.Inputf("--accel is auto, kvm or tcg, not %q", f.accel)
	}
	if f.network != provision.Restricted && f.network != provision.Bridged {
		return spec, fault.Inputf("--network is restricted or bridge, not %q", f.network)
	}
	if err := spec.CheckConnect(); err != nil {
		return spec, err
	}
	images, err := labguest.UserCache().NamesOf(f.images)
	if err != nil {
		return spec, err
	}
	spec.Images = images
	return labguest.Spec(spec, lab)
}

func upCommand() *cobra.Command {
	var flags guestFlags
	cmd := &cobra.Command{
		Use: "up [LAB]", Short: "Bring up a guest with a clean cluster, and leave it up", GroupID: groupEveryone,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeLab,
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
			var lab *labs.Lab
			if len(args) > 0 {
				var err error
				lab, _, err = loadLabOrHandout(args[0])
				if err != nil {
					return err
				}
			}
			spec, err := flags.spec(lab)
			if err != nil {
				return err
			}
			guest, err := labguest.Up(cmd.Context(), host, spec, lab != nil)
			if err != nil {
				return err
			}
			defer guest.Close()
			info := guest.Info()
			fmt.Fprintf(cmd.OutOrStdout(), "%s is up: Kubernetes %s at %s@%s. `lab ssh%s` logs in.\n",
				info.Name, info.Kubernetes, provision.User, provision.Address, labguest.NameArgument(info.Name))
			return nil
		}),
	}
	flags.add(cmd)
	cmd.Flags().StringSliceVar(&flags.images, "images", nil,
		"also give the guest these `images`: pulled ones, or stand-ins such as redis,httpd or all")
	addonsFlag(cmd, &flags.addons, "add these to the cluster")
	return cmd
}

func addonsFlag(cmd *cobra.Command, names *[]string, purpose string) {
	cmd.Flags().StringSliceVar(names, "addons", nil, purpose+": `names` from "+strings.Join(addons.Names(), ","))
	complete := cobra.FixedCompletions(addons.Names(), cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("addons", complete) // the flag exists
}

// refuseAttempt keeps a learner's unfinished work from being thrown away by mistake.
func refuseAttempt(guest *provision.Guest, force bool) error {
	info := guest.Info()
	if info.Attempt == "" || force {
		return nil
	}
	return fault.WithHint(fault.Inputf("the guest %s holds an unfinished attempt", info.Name),
		"`lab finish%s` ends it; --force gives it up, and keeps its transcript", labguest.NameArgument(info.Name))
}

func resetCommand() *cobra.Command {
	var force bool
	cmd := onGuest(&cobra.Command{
		Use: "reset", Short: "Return a guest to the clean cluster", GroupID: groupEveryone, Args: cobra.NoArgs,
	}, func(cmd *cobra.Command, guest *provision.Guest, _ []string) error {
		if err := refuseAttempt(guest, force); err != nil {
			return err
		}
		if err := guest.Reset(cmd.Context()); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is clean again.\n", guest.Info().Name)
		return nil
	})
	cmd.Flags().BoolVar(&force, "force", false, "even if it holds a learner's unfinished attempt")
	return cmd
}

func teardownCommand() *cobra.Command {
	var name string
	var all, force bool
	cmd := &cobra.Command{
		Use: "teardown", Short: "End a guest and delete its disk; transcripts are kept", GroupID: groupEveryone,
		Args: cobra.NoArgs,
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			if err := provision.CheckName(name); err != nil {
				return err
			}
			guests := host.Guests()
			if !all {
				guests = slices.DeleteFunc(guests, func(g *provision.Guest) bool { return g.Info().Name != name })
			}
			var failures []error
			for _, guest := range guests {
				if err := teardown(guest, force); err != nil {
					failures = append(failures, err)
					continue
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%s is torn down.\n", guest.Info().Name)
			}
			strays, err := host.EndStrays()
			if strays > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "Guests whose files had been deleted are torn down: %d.\n", strays)
			} else if len(guests) == 0 && err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "There is nothing to tear down.")
			}
			return errors.Join(append(failures, err)...)
		}),
	}
	nameFlag(cmd, &name)
	cmd.Flags().BoolVar(&all, "all", false, "every guest of yours")
	cmd.Flags().BoolVar(&force, "force", false, "even if it is in use, or holds a learner's unfinished attempt")
	cmd.MarkFlagsMutuallyExclusive("all", "name")
	return cmd
}

func teardown(guest *provision.Guest, force bool) error {
	if force {
		return guest.Destroy()
	}
	if err := refuseAttempt(guest, force); err != nil {
		return err
	}
	err := guest.Teardown()
	if errors.Is(err, provision.ErrBusy) {
		return fault.WithHint(err, "wait for it, or end it all the same with --force")
	}
	return err
}
