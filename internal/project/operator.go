package project

import (
	"fmt"

	"github.com/reeve/reeve/internal/operator/runner"
)

// Operator is an operator's directory with its watches, which every command that runs or ships it starts from.
type Operator struct {
	*Project
	Program *runner.Program
}

// Load reads an operator's directory and its watches file. Roles are parsed at first use.
func Load(at Location) (*Operator, error) {
	p, err := Open(at)
	if err != nil {
		return nil, err
	}
	return p.Load()
}

// Load reads the watches file as it is now.
func (p *Project) Load() (*Operator, error) {
	if p.WatchesFile == "" {
		return nil, fmt.Errorf("%s has no watches.yaml: name the operator's directory, or pass --watches-file", p.Root)
	}
	defer p.Pod.SetEnv()()
	program, err := runner.Load(p.Root, p.WatchesFile)
	if err != nil {
		return nil, err
	}
	if p.Pod.Options.NoOwnership {
		program.Disown()
	}
	return &Operator{Project: p, Program: program}, nil
}
