// Package launch reads how a project's own Dockerfile and Deployment start its
// operator: with which environment, and with which flags.
package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Home is where ansible-operator's image holds an operator's files.
const Home = "/opt/ansible"

// Setting is a variable or a label, and the place that sets it.
type Setting struct {
	Name, Value string
	File        string
	Line        int
}

// String returns NAME=VALUE.
func (s Setting) String() string { return s.Name + "=" + s.Value }

// Settings hold one value for each name, in the order in which they were last set.
type Settings []Setting

// With returns the settings with more, which replace those of the same names.
func (s Settings) With(more ...Setting) Settings {
	all := slices.Clone(s)
	for _, setting := range more {
		all = slices.DeleteFunc(all, func(old Setting) bool { return old.Name == setting.Name })
		all = append(all, setting)
	}
	return all
}

// Get returns a name's value.
func (s Settings) Get(name string) (string, bool) {
	i := slices.IndexFunc(s, func(setting Setting) bool { return setting.Name == name })
	if i < 0 {
		return "", false
	}
	return s[i].Value, true
}

// Keys returns the names.
func (s Settings) Keys() []string {
	names := make([]string, len(s))
	for i, setting := range s {
		names[i] = setting.Name
	}
	return names
}

// Launch is what the two files say. A file that the project lacks says nothing.
type Launch struct {
	Dockerfile Dockerfile
	Deployment Deployment

	root string
}

// Read reads the files of the operator in root, from where operator-sdk keeps them.
func Read(root string) (*Launch, error) {
	dockerfile, err := ReadDockerfile(FindDockerfile(root), nil)
	if err != nil {
		return nil, err
	}
	return &Launch{Dockerfile: dockerfile, Deployment: ReadDeployment(root), root: root}, nil
}

// FindDockerfile returns the path of the project's Dockerfile, or "".
func FindDockerfile(root string) string {
	return firstFile(root, "Dockerfile", "Containerfile", "build/Dockerfile")
}

func firstFile(root string, names ...string) string {
	for _, name := range names {
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}

// Env returns the variables for a run on this machine, of which the Deployment's win. PATH and HOME are left to the
// machine, and a path below the image's home becomes the same path below the operator's directory.
func (l *Launch) Env() Settings {
	var env Settings
	for _, setting := range l.Dockerfile.Env.With(l.Deployment.Values...) {
		if setting.Name != "PATH" && setting.Name != "HOME" {
			setting.Value = l.local(setting.Value)
			env = append(env, setting)
		}
	}
	return env
}

func (l *Launch) local(value string) string {
	root, err := filepath.Abs(l.root)
	if err != nil {
		return value
	}
	paths := strings.Split(value, ":")
	for i, path := range paths {
		if strings.HasPrefix(path+"/", Home+"/") {
			paths[i] = root + path[len(Home):]
		}
	}
	return strings.Join(paths, ":")
}

// Args returns the flags that `run` gets in the Pod. As in Kubernetes, the Deployment's command replaces the image's
// ENTRYPOINT and CMD, and its args replace CMD.
func (l *Launch) Args() []string {
	switch {
	case l.Deployment.replacesEntrypoint:
		return l.Deployment.expandedArgs()
	case len(l.Deployment.Args) > 0:
		return slices.Concat(l.Dockerfile.Args, l.Deployment.expandedArgs())
	}
	return slices.Concat(l.Dockerfile.Args, l.Dockerfile.Cmd)
}

// CutFlag returns the last value of a flag that has one, and the other arguments.
func CutFlag(args []string, name string) (value string, rest []string) {
	for i := 0; i < len(args); i++ {
		flag, given, hasValue := strings.Cut(args[i], "=")
		switch {
		case flag != name:
			rest = append(rest, args[i])
		case !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			i++
			value = args[i]
		default:
			value = given
		}
	}
	return value, rest
}

// runFlags returns what follows the operator and its subcommand in a command line, and whether it starts the operator.
func runFlags(command []string) ([]string, bool) {
	i := slices.IndexFunc(command, func(word string) bool {
		return filepath.Base(word) == "ansible-operator" || filepath.Base(word) == "reeve-operator"
	})
	if i < 0 {
		return nil, false
	}
	return withoutSubcommand(command[i+1:]), true
}

// withoutSubcommand drops `run`, or what operator-sdk had in its place before 1.0.
func withoutSubcommand(args []string) []string {
	for len(args) > 0 && slices.Contains([]string{"run", "exec-entrypoint", "ansible"}, args[0]) {
		args = args[1:]
	}
	return args
}
