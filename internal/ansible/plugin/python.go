package plugin

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// InterpreterVariable names the environment variable that chooses the Python.
const InterpreterVariable = "REEVE_PYTHON"

// Interpreter returns the Python that workers use, without starting it: that of
// [InterpreterVariable], else that of ansible-playbook on PATH, else python3.
// No variable of a role or a resource has a say.
func Interpreter() (string, error) {
	chosen := os.Getenv(InterpreterVariable)
	if chosen != "" {
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("%s names no program: %w", InterpreterVariable, err)
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{ansiblePython(), "python3"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no python3 on PATH")
}

// scriptPython matches a script's #! line, also with env, and the line below
// `#!/bin/sh` by which pip starts a Python that has a long path.
var scriptPython = regexp.MustCompile(`\A#!(?:.*\n'''exec' ["']?(.*?/python[\d.]*)["']? ` +
	`| *(?:\S*/env +)?((?:\S*/)?python[\d.]*)\s)`)

// ansiblePython returns the interpreter that ansible-playbook names, or "".
func ansiblePython() string {
	path, err := exec.LookPath("ansible-playbook")
	if err != nil {
		return ""
	}
	script, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer script.Close()
	start, _ := bufio.NewReader(script).Peek(1024)
	match := scriptPython.FindSubmatch(start)
	if match == nil {
		return ""
	}
	return string(match[1]) + string(match[2])
}

// sitePackages returns where the interpreter's packages usually are, since the
// ansible package installs its collections there.
func sitePackages() (dirs []string) {
	python, err := Interpreter()
	if err != nil {
		return nil
	}
	prefix := filepath.Dir(filepath.Dir(python))
	for _, base := range []string{filepath.Join(os.Getenv("HOME"), ".local"), filepath.Join(prefix, "local"), prefix} {
		found, _ := filepath.Glob(filepath.Join(base, "lib", "python3*", "*-packages"))
		dirs = append(dirs, found...)
	}
	return dirs
}
