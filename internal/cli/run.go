package cli

import (
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/run"
)

func init() { commands = append(commands, func(App) *cobra.Command { return run.Command() }) }
