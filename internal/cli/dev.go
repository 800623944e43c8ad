package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/embedded"
	"github.com/reeve/reeve/internal/embedded/stub"
)

func init() { commands = append(commands, newDev) }

func newDev(app App) *cobra.Command {
	var stubs string
	command := &cobra.Command{
		Use:   "dev [DIR] [-- COMMAND...]",
		Short: "Run an embedded cluster",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			began := time.Now()
			progress := func(step string) { cmd.PrintErrf("%5.2fs %s\n", time.Since(began).Seconds(), step) }
			cluster, err := app.StartCluster(cmd.Context(), embedded.Options{Project: ".", Progress: progress})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, cluster.Close()); progress("stopped") }()
			if stubs != "" {
				set, err := stub.Read(stubs)
				if err != nil {
					return console.Usage(err)
				}
				cluster.SetStubs(set)
			}
			progress(fmt.Sprintf("ready: KUBECONFIG=%s; Ctrl-C stops", cluster.Kubeconfig()))
			if cmd.ArgsLenAtDash() < 0 {
				<-cmd.Context().Done()
				return nil
			}
			args = args[cmd.ArgsLenAtDash():]
			child := exec.CommandContext(cmd.Context(), args[0], args[1:]...)
			child.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig())
			child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
			if err := child.Run(); child.ProcessState == nil {
				return err
			}
			return &console.ExitError{Status: child.ProcessState.ExitCode()}
		},
	}
	command.Flags().StringVar(&stubs, "stubs", "", "file of canned replies to exec and logs")
	return command
}
