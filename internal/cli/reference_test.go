package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const referenceHead = `# Command reference

<!-- go test ./internal/cli -update writes this page from the commands' help. -->

This page lists every command with its flags, as ` + "`reeve COMMAND --help`" + ` does. The [map](README.md) leads to pages
with examples.

A command exits with 0 when all is well, 1 when it found a fault or its work failed, and 2 for wrong usage or input that
it cannot read. Results go to stdout, and progress and errors to stderr.

| Command | Does |
|---|---|
`

func TestCommandReference(t *testing.T) {
	const path = "../../docs/commands.md"
	var table, sections strings.Builder
	for _, command := range runnable(App{}.Command()) {
		name := command.CommandPath()
		fmt.Fprintf(&table, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), command.Short)
		help := command.UseLine() + "\n\n" + cmp.Or(command.Long, command.Short+".")
		if command.HasAvailableFlags() {
			help += "\n\n" + command.Flags().FlagUsagesWrapped(120)
		}
		fmt.Fprintf(&sections, "\n## %s\n\n```text\n%s\n```\n", name, strings.TrimSpace(help))
	}
	page := referenceHead + table.String() + sections.String()
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(string(stored), page); diff != "" {
		t.Errorf("docs/commands.md is stale: run go test ./internal/cli -update\n%s", diff)
	}
}

// runnable returns the commands below a parent that do something themselves.
func runnable(parent *cobra.Command) (commands []*cobra.Command) {
	for _, command := range parent.Commands() {
		if command.HasAvailableSubCommands() {
			commands = append(commands, runnable(command)...)
		} else if command.IsAvailableCommand() {
			commands = append(commands, command)
		}
	}
	return commands
}
