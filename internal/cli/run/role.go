package run

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/operator"
)

// roleFlagNames are the flags that decide what a role does, and not how the process is served.
var roleFlagNames = []string{
	"inject-owner-ref", "reconcile-period", "run-timeout", "max-concurrent-reconciles",
	"ansible-args", "ansible-verbosity", "ansible-roles-path", "ansible-collections-path",
}

// RoleFlags are those flags of `run`, for a command that runs an operator on this machine.
type RoleFlags struct {
	flags flags
	all   *pflag.FlagSet
}

// AddTo declares the flags.
func (r *RoleFlags) AddTo(set *pflag.FlagSet) {
	r.all = pflag.NewFlagSet("run", pflag.ContinueOnError)
	r.all.ParseErrorsAllowlist.UnknownFlags = true
	r.flags.addTo(r.all)
	for _, name := range roleFlagNames {
		set.AddFlag(r.all.Lookup(name))
	}
}

// Inherit sets the flags that the user did not from the arguments that `run` gets in its Pod.
// It returns those that it took.
func (r *RoleFlags) Inherit(args []string) (taken []string, err error) {
	err = r.all.ParseAll(args, func(flag *pflag.Flag, text string) error {
		if flag.Changed || !slices.Contains(roleFlagNames, flag.Name) || flag.Value.Type() != "string" && needsPod(text) {
			return nil
		}
		taken = append(taken, "--"+flag.Name+"="+text)
		if err := flag.Value.Set(text); err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
		return nil
	})
	return taken, err
}

// needsPod reports whether a flag's value refers to a variable that only the kubelet can fill in.
func needsPod(text string) bool { return strings.Contains(text, "$(") }

// AnsibleArgs returns --ansible-args as it was written.
func (r *RoleFlags) AnsibleArgs() string { return r.flags.ansibleArgs }

// Options returns what the flags say, and the variables that they set. locate says where
// a file that the Pod's --ansible-args name is on this machine, or "" to do without it.
func (r *RoleFlags) Options(locate func(file string) string) (operator.Options, map[string]string, error) {
	f := &r.flags
	options := operator.Options{
		NoOwnership: !f.injectOwner, ReconcilePeriod: f.operator.ReconcilePeriod, RunTimeout: f.operator.RunTimeout,
		MaxConcurrent: f.operator.MaxConcurrent, Play: f.operator.Play,
	}
	if r.all.Changed("ansible-args") {
		locate = nil
	}
	if err := applyAnsibleArgs(f.ansibleArgs, &options.Play, locate); err != nil {
		return options, nil, fmt.Errorf("--ansible-args: %w", err)
	}
	return options, f.paths(), nil
}

// paths returns the variables that flags set.
func (f *flags) paths() map[string]string {
	paths := map[string]string{"ANSIBLE_ROLES_PATH": f.rolesPath, "ANSIBLE_COLLECTIONS_PATH": f.collectionsPath}
	maps.DeleteFunc(paths, func(_, path string) bool { return path == "" })
	return paths
}

// Check returns why `run` would refuse its arguments. It reads none of the files that they name.
func Check(args []string) error {
	var f flags
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	f.addTo(set)
	err := set.ParseAll(args, func(flag *pflag.Flag, text string) error {
		if needsPod(text) && flag.Name != "ansible-args" {
			return nil
		}
		return set.Set(flag.Name, text)
	})
	if err != nil {
		return err
	}
	if set.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", set.Arg(0))
	}
	_, err = f.options(set, func(string) string { return "" })
	return err
}
