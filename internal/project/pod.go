package project

import (
	"os"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/project/launch"
)

// Pod is how the project's Dockerfile and Deployment start the operator, as far as this machine can do the same.
type Pod struct {
	// Env has the variables to set, without those that the user has set.
	Env launch.Settings
	// Options are those that decide what a role does.
	Options operator.Options
	// Name is the operator's --leader-election-id, and WatchesFile its --watches-file. Either may be empty.
	Name, WatchesFile string
	// Notes say what will differ from the real Pod.
	Notes []string
	// Refusal, if set, is why `run` would not start with the Pod's flags.
	Refusal error
}

// readPod gives a location that reads none the options that `run` has with no flags.
func (at Location) readPod(root string) (Pod, error) {
	if at.ReadPod != nil {
		return at.ReadPod(root)
	}
	return Pod{Options: operator.Options{
		ReconcilePeriod: operator.DefaultReconcilePeriod, Play: play.Options{Verbosity: operator.DefaultVerbosity},
	}}, nil
}

// SetEnv sets the variables until restore is called. They hold for the whole process, so one operator runs at a time.
func (p Pod) SetEnv() (restore func()) {
	before := map[string]string{}
	for _, setting := range p.Env {
		if text, isSet := os.LookupEnv(setting.Name); isSet {
			before[setting.Name] = text
		}
		_ = os.Setenv(setting.Name, setting.Value) // It refuses only what no container could have either.
	}
	return func() {
		for _, setting := range p.Env {
			if text, wasSet := before[setting.Name]; wasSet {
				_ = os.Setenv(setting.Name, text)
			} else {
				_ = os.Unsetenv(setting.Name)
			}
		}
	}
}
