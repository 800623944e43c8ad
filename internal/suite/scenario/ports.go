package scenario

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/plugin"
)

// ports counts, for each plugin that is both in Starlark and in Python, what came of calling both.
type ports struct {
	// mutex guards byPlugin, since runs are concurrent.
	mutex    sync.Mutex
	byPlugin map[string]port
	// present are the ports of the operators that were installed, with their files named from the roots.
	present []plugin.Plugin
}

type port struct {
	agreed, differed int
	// skipped is why some calls were not compared.
	skipped string
}

func (p *ports) add(result module.PortResult) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	counts := p.byPlugin[result.Plugin]
	switch {
	case result.Difference != nil:
		counts.differed++
	case result.Skipped != "":
		counts.skipped = result.Skipped
	default:
		counts.agreed++
	}
	p.byPlugin[result.Plugin] = counts
}

// expect notes the ports of an operator.
func (p *ports) expect(root string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, found := range plugin.Ports(root) {
		found.File, _ = filepath.Rel(root, found.File) // It was found below the root.
		p.present = append(p.present, found)
	}
}

// uncalled returns a sentence on each port that has no result. The caller holds the mutex.
func (p *ports) uncalled() (sentences []string) {
	called := slices.Collect(maps.Keys(p.byPlugin))
	for _, found := range p.present {
		// A run knows a collection's plugin by its full name, and may reach a role through a link.
		isIt := func(label string) bool {
			name, file, _ := strings.Cut(strings.Replace(label, "'", ".", 1), "' (")
			return strings.HasSuffix(name, "."+found.Name) && strings.HasSuffix(file, found.File+")")
		}
		if !slices.ContainsFunc(called, isIt) {
			sentences = append(sentences, fmt.Sprintf(
				"the %s '%s' (%s) is not proved to agree with Python: no case called it",
				found.Kind, found.Name, found.File))
		}
	}
	slices.Sort(sentences)
	return slices.Compact(sentences)
}

// Ports returns a sentence on each plugin that is both in Starlark and in Python.
func (r *Runner) Ports() (sentences []string) {
	r.ports.mutex.Lock()
	defer r.ports.mutex.Unlock()
	for _, label := range slices.Sorted(maps.Keys(r.ports.byPlugin)) {
		counts := r.ports.byPlugin[label]
		var verdict string
		switch {
		case counts.differed > 0:
			verdict = fmt.Sprintf("differed from Python in %d of %d calls",
				counts.differed, counts.differed+counts.agreed)
		case counts.skipped != "":
			verdict = "is not proved to agree with Python: " + counts.skipped
		default:
			verdict = fmt.Sprintf("agreed with Python in %d of %[1]d calls", counts.agreed)
		}
		sentences = append(sentences, label+" "+verdict)
	}
	return append(sentences, r.ports.uncalled()...)
}
