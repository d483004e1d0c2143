package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnx-gwp/onnx-gwp/gwp"
)

// isCompletion reports whether a command asks for a shell's script, or comes from that script.
func isCompletion(name string) bool {
	return slices.Contains([]string{"completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}, name)
}

// complete shows the commands to cobra, which knows the shells.
func complete(arguments []string) error {
	root := &cobra.Command{Use: "onnx-gwp", SilenceErrors: true, SilenceUsage: true}
	for _, c := range commands {
		twin := &cobra.Command{Use: c.name, Short: c.summary, Run: func(*cobra.Command, []string) {}}
		f, _ := c.flags()
		twin.Flags().AddFlagSet(f.FlagSet)
		root.AddCommand(twin)
	}
	if arguments[0] == "completion" && len(arguments) > 1 && !slices.Contains([]string{"-h", "--help"}, arguments[1]) {
		if err := gwp.Choice("the shell", arguments[1], "bash", "zsh", "fish", "powershell"); err != nil {
			return err
		}
	}
	root.SetArgs(arguments)
	if err := root.Execute(); err != nil {
		return gwp.UsageError(err.Error())
	}
	return nil
}
