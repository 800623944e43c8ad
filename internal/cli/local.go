package cli

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/cli/run"
	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/project"
)

// localFlags are those of dev and compare, which run an operator on this machine as its Pod would.
type localFlags struct {
	projectFlags
	role    run.RoleFlags
	sources harness.Sources
	// notes say what was taken from the project's Dockerfile and Deployment.
	notes []string
}

func (f *localFlags) addTo(flags *pflag.FlagSet) {
	f.projectFlags.addTo(flags)
	f.role.AddTo(flags)
	flags.StringArrayVarP(&f.sources.Files, "filename", "f", nil,
		"a file or folder to apply instead of the samples (- is stdin)")
	flags.StringArrayVar(&f.sources.Preload, "preload", nil,
		"a file or folder to apply before the operator starts: other projects' CRDs, input objects")
	flags.StringVar(&f.sources.Stubs, "stubs", "", "a `file` of canned replies to requests, programs and Pods")
}

// resolve completes the sources, gives the process the Pod's environment, and returns the operator's options.
func (f *localFlags) resolve(cmd *cobra.Command, args []string) (operator.Options, error) {
	at := f.location(args)
	pod, taken, err := inheritPod(cmp.Or(at.Dir, filepath.Dir(at.WatchesFile)), &f.role)
	if err != nil {
		return operator.Options{}, err
	}
	pod.SetEnv()
	if len(taken) > 0 {
		f.notes = append(f.notes, "from the project's Dockerfile and Deployment: "+strings.Join(taken, " "))
	}
	f.notes = append(f.notes, pod.Notes...)
	at.ReadPod = func(string) (project.Pod, error) { return pod, nil }
	f.sources.Project, f.sources.Stdin = at, cmd.InOrStdin()
	return pod.Options, nil
}
