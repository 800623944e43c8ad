package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
	"github.com/reeve/reeve/internal/project"
)

// Call is a place where a role reaches past the cluster: it starts a program, calls a service or runs Python.
type Call struct {
	Position value.Position
	// Plugin is the module or lookup, and Target its command, URL or host, with * for what only a run knows.
	Plugin, Target string
}

// DescribeCalls warns of an operator's calls before it is run. It returns "" if there are none.
func DescribeCalls(p *project.Project) (string, error) {
	const longest = 100
	report, err := (&checker{project: p, faultsOnly: true}).run()
	if err != nil || len(report.Calls) == 0 {
		return "", err
	}
	root, err := filepath.Abs(p.Root)
	lines := []string{"the role can call these outside the cluster, and does so for real unless --stubs answers:"}
	for _, c := range report.Calls {
		words := strings.Join(strings.Fields(c.Plugin+" "+c.Target), " ")
		place := strings.TrimPrefix(c.Position.String(), root+string(filepath.Separator))
		lines = append(lines, fmt.Sprintf("%s: %.*s", place, longest, words))
	}
	return strings.Join(lines, "\n"), err
}

// noteModuleCall notes the scope's task if it is a call.
func (s scope) noteModuleCall(args *symbolic.Value) {
	t := s.visit.Task
	action := actionOf(t)
	inPython := t.Module == nil && t.Action != ""
	connects := action == "wait_for" && args.Member("port") != nil
	outside := t.Module != nil && t.Module.Outside && !strings.HasPrefix(action, "k8s") && !s.isDate(args)
	if inPython || connects || outside {
		var target *symbolic.Value
		for _, name := range []string{"url", "cmd", "login_host", "host"} {
			if t.Module != nil && target == nil {
				target = s.named(args, name)
			}
		}
		s.noteCall(t.Position, shortName(t.Action), target)
	}
}

// noteLookupCall notes a lookup if it is a call.
func (s scope) noteLookupCall(name string, c call) {
	terms := symbolic.Either(c.args...)
	native := s.engine.Lookup(name)
	if native == nil {
		if _, ported := s.plugins.FindIn(plugin.Starlark, plugin.Lookup, name, s.visit.Where()); ported {
			return
		}
	}
	leaves := func(text string) bool { return !native.InProcess([]value.Value{text}) }
	if native == nil || native.Outside && (native.InProcess == nil || slices.ContainsFunc(terms.Texts(), leaves)) {
		s.noteCall(c.at, "lookup "+shortName(name), terms)
	}
}

func (s scope) noteCall(at value.Position, plugin string, target *symbolic.Value) {
	found := Call{Position: value.Position{File: at.File, Line: at.Line}, Plugin: plugin}
	texts := target.UsualTexts()
	if len(texts) > 0 {
		found.Target = symbolic.Show(texts[0])
	}
	if !slices.Contains(s.report.Calls, found) {
		s.report.Calls = append(s.report.Calls, found)
	}
}
