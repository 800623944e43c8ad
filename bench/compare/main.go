// Command compare runs an operator with ansible-playbook and with reeve, each on
// a fresh embedded cluster. It reports how the objects that they made differ,
// and the CPU time of a reconcile that changes nothing. See docs/comparing.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/watches"
)

// comparison is one operator, and what its clusters start with.
type comparison struct {
	reeve    string
	settings play.Settings
	watches  *watches.File
	// devFlags give each cluster the operator's CRDs, resources and stubs.
	devFlags []string
	// keep is the folder of logs and of each side's objects.
	keep string
	// rounds is the most times that Ansible runs each resource.
	rounds int
}

// side is what one of the two made of a fresh cluster.
type side struct {
	Format  int     `json:"format"`
	Objects objects `json:"objects"`
	// CPU is that of one reconcile after the objects had settled. It is 0 if not measured.
	CPU time.Duration `json:"cpuNanoseconds"`
}

const sideFormat = 1

var errDifferent = errors.New("the objects differ")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	c := &comparison{}
	var at project.Location
	pflag.StringVar(&c.reeve, "reeve", "reeve", "the reeve binary")
	pflag.StringVar(&c.keep, "keep", "", "keep logs and objects in this folder, and reuse Ansible's from it")
	pflag.IntVar(&c.rounds, "rounds", 3, "the most times that Ansible runs each resource; with 1, no CPU time is measured")
	pflag.StringVar(&at.WatchesFile, "watches-file", "", "as for reeve dev")
	pflag.StringArrayVar(&at.CRDs, "crd", nil, "as for reeve dev")
	files := pflag.StringArrayP("filename", "f", nil, "as for reeve dev")
	preload := pflag.StringArray("preload", nil, "as for reeve dev")
	stubs := pflag.String("stubs", "", "as for reeve dev")
	if pflag.Parse(); pflag.NArg() != 1 {
		return errors.New("name one operator's directory; see --help")
	}
	at.Dir = pflag.Arg(0)
	if err := c.load(at); err != nil {
		return err
	}
	for flag, values := range map[string][]string{"--crd": at.CRDs, "--filename": *files, "--preload": *preload, "--stubs": {*stubs}} {
		for _, value := range values {
			c.devFlags = append(c.devFlags, flag+"="+value)
		}
	}
	if c.keep == "" {
		dir, err := os.MkdirTemp("", "compare-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		c.keep = dir
	}
	keep, err := filepath.Abs(c.keep)
	if err != nil {
		return err
	}
	if c.keep = keep; strings.ContainsRune(c.reeve, filepath.Separator) {
		// The operator runs in its own directory.
		c.reeve, err = filepath.Abs(c.reeve)
	}
	if err := errors.Join(err, os.MkdirAll(keep, 0o700)); err != nil {
		return err
	}
	return c.compare(ctx, os.Stdout)
}

func (c *comparison) load(at project.Location) error {
	found, err := project.Open(at)
	if err != nil {
		return err
	}
	if found.WatchesFile == "" {
		return fmt.Errorf("%s has no watches.yaml: name the file with --watches-file", found.Root)
	}
	root, rootErr := filepath.Abs(found.Root)
	file, fileErr := filepath.Abs(found.WatchesFile)
	if err := errors.Join(rootErr, fileErr); err != nil {
		return err
	}
	if c.settings, err = watches.Settings(root); err != nil {
		return err
	}
	c.watches, err = watches.Load(file, c.settings)
	return err
}

func (c *comparison) compare(ctx context.Context, out io.Writer) error {
	theirs, err := c.ansibleSide(ctx)
	if err != nil {
		return fmt.Errorf("with Ansible: %w", err)
	}
	operate := (*cluster).runReeve
	if theirs.CPU > 0 {
		operate = (*cluster).runAndMeasureReeve
	}
	ours, err := c.onFreshCluster(ctx, "reeve", operate)
	if err != nil {
		return fmt.Errorf("with reeve: %w", err)
	}
	report := compareObjects(theirs.Objects, ours.Objects, ours.Objects)
	if len(report.differences) > 0 {
		again, err := c.onFreshCluster(ctx, "reeve-again", (*cluster).runReeve)
		if err != nil {
			return fmt.Errorf("with reeve, a second time: %w", err)
		}
		report = compareObjects(theirs.Objects, ours.Objects, again.Objects)
	}
	for _, difference := range report.differences {
		fmt.Fprintln(out, difference)
	}
	fmt.Fprintf(out, "objects: %d, random values: %d, differences: %d\n", len(theirs.Objects), report.random, len(report.differences))
	if ours.CPU > 0 {
		fmt.Fprintf(out, "CPU of a settled reconcile: Ansible %s, reeve %s, ratio %.0f\n",
			theirs.CPU.Round(time.Millisecond), ours.CPU.Round(time.Microsecond), float64(theirs.CPU)/float64(ours.CPU))
	}
	if len(report.differences) > 0 {
		return errDifferent
	}
	return nil
}

// ansibleSide runs Ansible unless an earlier comparison kept its result.
func (c *comparison) ansibleSide(ctx context.Context) (*side, error) {
	path := filepath.Join(c.keep, "ansible.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c.onFreshCluster(ctx, "ansible", (*cluster).runAnsible)
	} else if err != nil {
		return nil, err
	}
	kept := &side{}
	if err := json.Unmarshal(data, kept); err != nil || kept.Format != sideFormat {
		return nil, fmt.Errorf("%s is not a result in format %d: delete it to run Ansible again", path, sideFormat)
	}
	fmt.Fprintln(os.Stderr, "using", path)
	return kept, nil
}

// onFreshCluster runs one side, and keeps its log and result under the name.
func (c *comparison) onFreshCluster(ctx context.Context, name string, operate func(*cluster, context.Context) (*side, error)) (*side, error) {
	fmt.Fprintln(os.Stderr, "running", name)
	log, err := os.Create(filepath.Join(c.keep, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cluster, err := c.startCluster(ctx, log)
	if err != nil {
		return nil, withLogEnd(err, log)
	}
	defer cluster.stop()
	result, err := operate(cluster, ctx)
	if err != nil {
		return nil, withLogEnd(err, log)
	}
	if len(result.Objects) == 0 {
		return nil, withLogEnd(errors.New("no object was made or changed, so there is nothing to compare"), log)
	}
	result.Format = sideFormat
	data, err := json.MarshalIndent(result, "", " ")
	if err != nil {
		return nil, err
	}
	return result, os.WriteFile(filepath.Join(c.keep, name+".json"), data, 0o600)
}

func withLogEnd(err error, log *os.File) error {
	const shown = 1500
	text, readErr := os.ReadFile(log.Name())
	return errors.Join(fmt.Errorf("%w; the log ends:\n%s", err, text[max(0, len(text)-shown):]), readErr)
}
