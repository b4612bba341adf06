//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/addons"
	"example.com/lab/guest-images/oci"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/outfile"
	"example.com/lab/internal/text"
	"example.com/lab/provision"
)

func imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "image", Short: "Build, list, share and prune guest and workload images",
		GroupID: groupEveryone, Args: cobra.NoArgs,
		// Without a RunE, cobra would answer an unknown sub-command with help and success.
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(imageBuildCommand(), imageListCommand(), imageLicensesCommand(), imagePruneCommand(),
		imagePullCommand(), imageLoadCommand(), imageRemoveCommand(), imageExportCommand(), imageImportCommand())
	return cmd
}

func imageVersionFlag(cmd *cobra.Command, version *string) {
	cmd.Flags().StringVar(version, "kubernetes", "", "the Kubernetes `version`, in place of "+releases.Default)
}

func imageBuildCommand() *cobra.Command {
	var version, from string
	var references, wanted []string
	cmd := &cobra.Command{
		Use: "build", Short: "Build the guest image now, rather than on first need", Args: cobra.NoArgs,
		Example: "  lab image build --kubernetes 1.35\n" +
			"  lab image build --kubernetes 1.34 --from https://dl.k8s.io/release",
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			if err := addons.Check(wanted...); err != nil {
				return err
			}
			names, err := host.Images.NamesOf(references)
			if err != nil {
				return err
			}
			var image *guestimages.Image
			if from != "" {
				image, err = host.Images.ImageFrom(cmd.Context(), from, version)
			} else {
				image, err = host.Images.Image(cmd.Context(), version)
			}
			if err != nil {
				return err
			}
			if _, err := host.Images.Agent(cmd.Context(), image); err != nil {
				return err
			}
			if err := host.Images.BuildStandIns(cmd.Context(), image, names); err != nil {
				return err
			}
			if _, err := host.Images.Addons(cmd.Context(), image, wanted); err != nil {
				return err
			}
			w := cmd.OutOrStdout()
			fmt.Fprintf(w, "The image for Kubernetes %s is ready: %s\n", image.Kubernetes, image.Digest)
			return nil
		}),
	}
	imageVersionFlag(cmd, &version)
	cmd.Flags().StringSliceVar(&references, "images", nil, "also build these `stand-ins`, such as redis,httpd or all")
	addonsFlag(cmd, &wanted, "build these too")
	cmd.Flags().StringVar(&from, "from", "",
		"a `folder or URL` with Kubernetes' binaries and their checksums, to use in place of compiling them")
	return cmd
}

func imagePruneCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "prune", Args: cobra.NoArgs,
		Short: "Delete outdated images, stale saved clusters and whatever else nothing refers to",
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			freed, err := host.Prune(all)
			if freed > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "Freed %s.\n", text.Size(freed))
			} else if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "There is nothing to free.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also every saved cluster, and every checkpoint that belongs to no guest")
	return cmd
}

func imagePullCommand() *cobra.Command {
	const short = "Fetch a container image for guests to use, in place of its stand-in"
	return addingCommand("pull REF", short, oci.Store.Pull)
}

func imageLoadCommand() *cobra.Command {
	const short = "Read container images from a Docker or OCI archive, as pull does from a registry"
	return addingCommand("load FILE", short, oci.Store.Load)
}

// An adder puts the container images at source in a store, under their own names or under as.
type adder func(store oci.Store, ctx context.Context, source, as string) (oci.Images, error)

func addingCommand(use, short string, add adder) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	as := cmd.Flags().String("as", "", "the `name` to keep the image under, in place of its own")
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		added, err := add(host.Images.Containers, cmd.Context(), args[0], *as)
		if err == nil {
			writeAdded(cmd.OutOrStdout(), added)
		}
		return err
	})
	return cmd
}

func writeAdded(w io.Writer, added oci.Images) {
	for _, image := range guestimages.WorkloadsOf(added) {
		who := "`lab up --images`, and a lab that lists it under `images`"
		if slices.Contains(guestimages.CommonNames(), image.Name) {
			who = "every guest from its next start"
		}
		fmt.Fprintf(w, "%s (%s, %s) is ready for %s.\n", image.Name, image.Digest, text.Size(image.Size), who)
	}
}

func imageRemoveCommand() *cobra.Command {
	var version string
	cmd := &cobra.Command{
		Use: "remove REF... | --kubernetes VERSION", Aliases: []string{"rm"},
		Short: "Forget pulled or loaded images, or a version that came from a bundle or --from",
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
			w := cmd.OutOrStdout()
			if (len(args) == 0) == (version == "") {
				return fault.WithHint(fault.Inputf("name either images or a Kubernetes version to remove"),
					"`lab image list` shows both")
			}
			for _, reference := range args {
				whole, err := host.Images.Containers.Remove(cmd.Context(), reference)
				if err != nil {
					return err
				}
				fmt.Fprintf(w, "%s is removed.\n", whole)
			}
			if version == "" {
				return nil
			}
			release, err := host.Images.Releases.Remove(cmd.Context(), version)
			if err == nil {
				fmt.Fprintf(w, "Kubernetes %s is removed; `lab image prune` frees its files.\n", release)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&version, "kubernetes", "", "the `version` to forget")
	return cmd
}

func imageExportCommand() *cobra.Command {
	var version string
	var omit guestimages.Omit
	var wanted, references []string
	cmd := &cobra.Command{
		Use: "export [FILE]", Args: cobra.MaximumNArgs(1),
		Short: "Write the guest image and workload images to one file, for machines that should not build them",
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
			release, err := host.Images.Releases.Find(version)
			if err != nil {
				return err
			}
			file := append(args, "lab-"+release.Number+".tar.zst")[0]
			if err := outfile.Check(file, outfile.Bundle); err != nil {
				return err
			}
			if err := buildExtras(cmd.Context(), host.Images, version, wanted, references); err != nil {
				return err
			}
			bundle, err := host.Images.Export(cmd.Context(), file, release, omit)
			if err != nil {
				return err
			}
			w := cmd.OutOrStdout()
			fmt.Fprintf(w, "%s (%s) holds the image for Kubernetes %s.\n", file, text.Size(bundle.Size), release.Number)
			for _, image := range guestimages.WorkloadsOf(bundle.Containers) {
				fmt.Fprintf(w, "It also holds %s.\n", image.Name)
			}
			if len(bundle.Addons) > 0 {
				fmt.Fprintf(w, "Its add-ons are: %s.\n", strings.Join(bundle.Addons, ", "))
			}
			if len(bundle.StandIns) > 0 {
				fmt.Fprintf(w, "Its built stand-ins are: %s.\n", strings.Join(bundle.StandIns, ", "))
			}
			fmt.Fprintf(w, "Its SHA-256, for `lab image import --sha256`, is %s\n", bundle.SHA256)
			return nil
		}),
	}
	imageVersionFlag(cmd, &version)
	cmd.Flags().BoolVar(&omit.Pulled, "no-pulled", false, "leave out the images that you have pulled or loaded")
	addonsFlag(cmd, &wanted, "build these first, to go in beside those that are built already")
	cmd.Flags().BoolVar(&omit.Extras, "no-extras", false, "leave out the add-ons and stand-ins that have been built")
	cmd.Flags().StringSliceVar(&references, "images", nil, "build these `stand-ins` first, such as redis,httpd or all")
	cmd.MarkFlagsMutuallyExclusive("addons", "no-extras")
	cmd.MarkFlagsMutuallyExclusive("images", "no-extras")
	return cmd
}

// buildExtras builds the add-ons, and the stand-ins for references, that are to go into a bundle.
func buildExtras(ctx context.Context, cache *guestimages.Cache, version string, addonNames, references []string) error {
	if err := addons.Check(addonNames...); err != nil {
		return err
	}
	names, err := cache.NamesOf(references)
	if err != nil {
		return err
	}
	if len(addonNames)+len(names) == 0 {
		return nil
	}
	image, err := cache.Image(ctx, version)
	if err != nil {
		return err
	}
	if _, err := cache.Addons(ctx, image, addonNames); err != nil {
		return err
	}
	return cache.BuildStandIns(ctx, image, names)
}

func imageImportCommand() *cobra.Command {
	var sum string
	cmd := &cobra.Command{
		Use: "import FILE|URL", Short: "Verify and unpack a file that export wrote", Args: cobra.ExactArgs(1),
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
			bundle, err := host.Images.Import(cmd.Context(), args[0], sum)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "The image for Kubernetes %s is ready.\n", bundle.Kubernetes)
				for _, name := range bundle.Addons {
					fmt.Fprintf(cmd.OutOrStdout(), "The add-on %s is ready.\n", name)
				}
				for _, name := range bundle.StandIns {
					fmt.Fprintf(cmd.OutOrStdout(), "The stand-in for %s is ready.\n", name)
				}
				writeAdded(cmd.OutOrStdout(), bundle.Containers)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&sum, "sha256", "", "refuse a bundle without this `checksum`, which export prints")
	return cmd
}
