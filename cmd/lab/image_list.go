//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/licenses"
	"example.com/lab/internal/text"
	"example.com/lab/provision"
)

type imageList struct {
	Images    []guestimages.Listing        `json:"images"`
	Saved     []provision.Saved            `json:"saved"`
	Workloads []guestimages.Workload       `json:"workloads"`
	StandIns  []guestimages.StandInListing `json:"stand_ins"`
	CacheDir  string                       `json:"cache_dir"`
	CacheSize int64                        `json:"cache_size"`
}

func imageListCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Args: cobra.NoArgs,
		Short: "List guest images, saved clusters, checkpoints and workload images",
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			workloads, err := host.Images.Workloads()
			if err != nil {
				return err
			}
			images, err := host.Images.List()
			if err != nil {
				return err
			}
			list := imageList{
				images, host.ListSaved(), workloads, host.Images.ListStandIns(), host.Images.Dir, host.Images.Size(),
			}
			return printAs(cmd.OutOrStdout(), format, list, func(w io.Writer, list imageList) error {
				return writeTable(w, list.write)
			})
		}),
	}
	addTextOrJSONFlag(cmd, &format)
	return cmd
}

func (list imageList) write(w io.Writer) {
	when := func(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
	fmt.Fprintln(w, "GUEST IMAGE\tSTATE\tSIZE\tBUILT\tFROM")
	for _, image := range list.Images {
		size, built := "-", "-"
		if !image.Built.IsZero() {
			size, built = text.Size(image.Size), when(image.Built)
		}
		from := cmp.Or(image.Source, "other recipes")
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", image.Kubernetes, image.State, size, built, from)
	}
	if len(list.Saved) > 0 {
		fmt.Fprintln(w, "\nSAVED\tKUBERNETES\tACCELERATOR\tVARIANT\tLIBVIRT\tGUEST\tSIZE\tWHEN\tSTATE")
	}
	for _, s := range list.Saved {
		state := "usable"
		if s.Stale != "" {
			state = "stale: " + s.Stale
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", s.Kind, s.Kubernetes, s.Accelerator,
			cmp.Or(s.Variant.String(), "-"), cmp.Or(s.Connect, "private"), cmp.Or(s.Guest, "-"),
			text.Size(s.Size), when(s.Saved), state)
	}
	fmt.Fprintln(w, "\nWORKLOAD IMAGE\tSIZE\tWHAT IT IS")
	for _, image := range list.Workloads {
		if image.StandIn {
			fmt.Fprintf(w, "%s\t-\tstand-in, not the upstream image\n", image.Name)
		} else {
			fmt.Fprintf(w, "%s\t%s\tpulled or loaded, %s\n", image.Name, text.Size(image.Size), image.Digest)
		}
	}
	fmt.Fprintln(w, "\nSTAND-IN\tSTATE\tIN PLACE OF")
	for _, s := range list.StandIns {
		fmt.Fprintf(w, "%s\t%s\t%s\n", s.Name, s.State, strings.Join(s.Repositories, ", "))
	}
	fmt.Fprintf(w, "\nThe cache in %s takes %s, with the parts that images are made of.\n",
		list.CacheDir, text.Size(list.CacheSize))
}

func imageLicensesCommand() *cobra.Command {
	var version, format string
	var full bool
	cmd := &cobra.Command{
		Use: "licenses", Aliases: []string{"licences"}, Args: cobra.NoArgs,
		Short: "List the Debian packages and Go modules in a guest image, with their licences",
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			// A bad format is refused before an image is built for it.
			if err := printAs(io.Discard, format, nil, writeLicenses); err != nil {
				return err
			}
			components, err := host.Images.Inventory(cmd.Context(), version)
			if err != nil {
				return err
			}
			if full {
				return printAs(cmd.OutOrStdout(), format, components, writeNotices)
			}
			for i := range components {
				components[i].Notice = ""
			}
			return printAs(cmd.OutOrStdout(), format, components, writeLicenses)
		}),
	}
	imageVersionFlag(cmd, &version)
	addTextOrJSONFlag(cmd, &format)
	cmd.Flags().BoolVar(&full, "full", false, "print each one's copyright and licence text")
	return cmd
}

func writeLicenses(w io.Writer, components []licenses.Component) error {
	return writeTable(w, func(w io.Writer) {
		fmt.Fprintln(w, "KIND\tNAME\tVERSION\tLICENCES")
		for _, c := range components {
			names := cmp.Or(strings.Join(c.Licenses, ", "), "see --full")
			fmt.Fprintln(w, text.Safe(strings.Join([]string{c.Kind, c.Name, cmp.Or(c.Version, "-"), names}, "\t")))
		}
	})
}

func writeNotices(w io.Writer, components []licenses.Component) error {
	for _, c := range components {
		notice := fmt.Sprintf("==== %s %s %s\n\n%s", c.Kind, c.Name, c.Version, c.Notice)
		if _, err := fmt.Fprintln(w, text.Safe(notice)); err != nil {
			return err
		}
	}
	return nil
}
