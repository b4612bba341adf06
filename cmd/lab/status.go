//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/lab/provision"
)

func statusCommand() *cobra.Command {
	var name, format string
	cmd := &cobra.Command{
		Use: "status", Short: "List your guests", GroupID: groupEveryone, Args: cobra.NoArgs,
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			infos := []provision.Info{}
			for _, guest := range host.Guests() {
				infos = append(infos, guest.Info())
			}
			if cmd.Flags().Changed("name") {
				infos = slices.DeleteFunc(infos, func(info provision.Info) bool { return info.Name != name })
			}
			return printAs(cmd.OutOrStdout(), format, infos, writeStatus)
		}),
	}
	nameFlag(cmd, &name)
	addTextOrJSONFlag(cmd, &format)
	return cmd
}

func writeStatus(w io.Writer, infos []provision.Info) error {
	if len(infos) == 0 {
		_, err := fmt.Fprintln(w, "No guest is up.")
		return err
	}
	return writeTable(w, func(w io.Writer) {
		fmt.Fprintln(w, "NAME\tSTATE\tKUBERNETES\tACCELERATOR\tNETWORK\tLIBVIRT\tUSE\tAGE")
		for _, info := range infos {
			if info.State == provision.Unreadable {
				fmt.Fprintf(w, "%s\t%s\t\t\t\t\t\t%s\n", info.Name, info.State, info.Problem)
				continue
			}
			use := "worked in"
			if info.Attempt != "" {
				use = "unfinished attempt"
			} else if !info.Used && !info.AccessExported {
				use = "clean"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
				info.Name, info.State, info.Kubernetes, info.Accelerator, info.Network,
				cmp.Or(info.Connect, "private"), use, time.Since(info.Created).Round(time.Second))
		}
	})
}
