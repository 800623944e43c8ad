package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/cli/run"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/project/launch"
)

// readPod is [project.Location.ReadPod] for a command that has none of run's flags.
func readPod(root string) (project.Pod, error) {
	var role run.RoleFlags
	role.AddTo(pflag.NewFlagSet("", pflag.ContinueOnError))
	pod, _, err := inheritPod(root, &role)
	return pod, err
}

// inheritPod reads the project's Dockerfile and Deployment, and names what it took from them.
// What the user gave, as a flag or in the environment, wins over both.
func inheritPod(root string, role *run.RoleFlags) (pod project.Pod, taken []string, err error) {
	started, err := launch.Read(root)
	if err != nil {
		return pod, nil, err
	}
	absolute, err := filepath.Abs(root)
	if err != nil {
		return pod, nil, err
	}
	args := started.Args()
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, launch.Home, absolute)
	}
	var paths map[string]string
	if taken, err = role.Inherit(args); err == nil {
		pod.Options, paths, err = role.Options(func(file string) string {
			found := fileIn(root, file)
			if found == "" {
				pod.Notes = append(pod.Notes, "--ansible-args: "+file+" is not on this machine, so its variables are not set")
			}
			return found
		})
	}
	if err != nil && len(taken) > 0 {
		err = fmt.Errorf("%w (from the project's Dockerfile and Deployment: %s)", err, strings.Join(taken, " "))
	}
	for _, setting := range started.Env() {
		if _, given := os.LookupEnv(setting.Name); !given {
			pod.Env, taken = append(pod.Env, setting), append(taken, "$"+setting.Name)
		}
	}
	for name, path := range paths {
		pod.Env = pod.Env.With(launch.Setting{Name: name, Value: path})
	}
	pod.Notes = append(pod.Notes, started.Dockerfile.DescribeBlanks(pod.Env, func(blank launch.Setting) string {
		return "set " + blank.Name + " in your shell to what your image has"
	})...)
	id, _ := launch.CutFlag(args, "--leader-election-id")
	name, _ := started.Env().Get("OPERATOR_NAME")
	pod.Name, pod.WatchesFile = cmp.Or(id, name), watchesFileOf(started, root)
	return pod, taken, err
}

// watchesFileOf returns the file that the Pod's --watches-file names, or "" if it names none that is there.
func watchesFileOf(started *launch.Launch, root string) string {
	named, _ := launch.CutFlag(started.Args(), "--watches-file")
	return fileIn(root, strings.TrimPrefix(strings.TrimPrefix(named, launch.Home+"/"), started.Dockerfile.WorkDir+"/"))
}

// fileIn returns the path of a file that may be relative to root, or "" if it is not there.
func fileIn(root, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return ""
	}
	return path
}

// checkPod is [project.Location.ReadPod] for check, which runs nothing and reports the flags that `run` would refuse.
func checkPod(root string) (project.Pod, error) {
	started, err := launch.Read(root)
	if err != nil {
		return project.Pod{}, err
	}
	pod := project.Pod{WatchesFile: watchesFileOf(started, root)}
	if err := run.Check(started.Args()); err != nil {
		at := value.Position{File: started.Deployment.File, Line: started.Deployment.ArgsLine}
		pod.Refusal = cmp.Or(checkEntrypoint(started.Dockerfile), refusalAt(at, err))
	}
	return pod, nil
}

// checkEntrypoint returns why the image would not start by itself.
func checkEntrypoint(dockerfile launch.Dockerfile) error {
	if err := run.Check(slices.Concat(dockerfile.Args, dockerfile.Cmd)); err != nil {
		return refusalAt(value.Position{File: dockerfile.Path, Line: dockerfile.ArgsLine}, err)
	}
	return nil
}

func refusalAt(at value.Position, err error) error {
	return &value.SourceError{Position: at, Err: fmt.Errorf("the operator would not start: %w", err)}
}
