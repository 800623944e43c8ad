// Command bench measures reeve against baselines that it runs itself, and
// prints a Markdown table.
//
//	go run ./bench [-quick] [-list] [NAME...]
//
// It exits 1 when a benchmark fails or, without -quick, misses a target.
// A benchmark's file calls [register] from init.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

// benchmarks maps a name to the function that measures and reports it.
var benchmarks = map[string]func(*Bench) error{}

// children maps a name to code that [Bench.Child] runs in a process of its own.
var children = map[string]func(args []string) error{}

func register(name string, run func(*Bench) error) { benchmarks[name] = run }

// Bench is what a benchmark works with.
type Bench struct {
	// Context ends on an interrupt.
	Context context.Context
	// Quick asks for small sizes, which show that the benchmark works and little else.
	Quick bool
	// Dir is a scratch folder that is removed afterwards.
	Dir string

	name    string
	session *session
}

// session is what all the benchmarks of a run share.
type session struct {
	dir      string
	binaries map[string]string
	missed   int
}

// Size picks the full size, or the small one under -quick.
func (b *Bench) Size(full, quick int) int {
	if b.Quick {
		return quick
	}
	return full
}

// Row is one figure. Only What, Value and Unit are required.
type Row struct {
	What  string
	Value float64
	Unit  string
	// Against names the baseline, and Baseline is its figure in the same unit.
	Against  string
	Baseline float64
	// AtMost and AtLeast are targets: for Value/Baseline if there is a baseline, else for Value.
	AtMost, AtLeast float64
	// Zero is the target that Value be 0.
	Zero bool
}

// Report prints a row.
func (b *Bench) Report(row Row) {
	judged, baseline, ratio := row.Value, "", ""
	show := func(value float64) string { return figure(value) + " " + row.Unit }
	if row.Against != "" {
		judged, show = row.Value/row.Baseline, times
		baseline, ratio = fmt.Sprintf("%s %s (%s)", figure(row.Baseline), row.Unit, row.Against), times(judged)
	}
	target, met := "", true
	switch {
	case row.Zero:
		target, met = "0", judged == 0
	case row.AtMost > 0:
		target, met = "≤ "+show(row.AtMost), judged <= row.AtMost
	case row.AtLeast > 0:
		target, met = "≥ "+show(row.AtLeast), judged >= row.AtLeast
	}
	if !met {
		target += " **missed**"
		b.session.missed++
	}
	fmt.Printf("| %s | %s | %s %s | %s | %s | %s |\n", b.name, row.What, figure(row.Value),
		row.Unit, baseline, ratio, target)
}

// Skip says that a figure was not measured, and why.
func (b *Bench) Skip(what, why string) {
	fmt.Printf("| %s | %s | not measured: %s | | | |\n", b.name, what, why)
}

// times shows a ratio, and a small one as a fraction.
func times(ratio float64) string {
	if 0 < ratio && ratio <= 0.1 {
		return "1/" + figure(1/ratio)
	}
	return figure(ratio) + "×"
}

// figure keeps three significant digits, and every digit before the point.
func figure(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func main() {
	if err := benchMain(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchMain() error {
	quick := flag.Bool("quick", false, "use small sizes, and do not fail on a missed target")
	list := flag.Bool("list", false, "print the benchmarks' names")
	child := flag.String("child", "", "run one part of a benchmark (used by the benchmarks themselves)")
	flag.Parse()
	if run, ok := children[*child]; ok {
		return run(flag.Args())
	}
	all := slices.Sorted(maps.Keys(benchmarks))
	if *list {
		for _, name := range all {
			fmt.Println(name)
		}
		return nil
	}
	for _, name := range flag.Args() {
		if benchmarks[name] == nil {
			return fmt.Errorf("no benchmark %q: there are %v", name, all)
		}
	}
	if flag.NArg() > 0 {
		all = flag.Args()
	}
	return runBenchmarks(all, *quick)
}

func runBenchmarks(names []string, quick bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "reeve-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	fmt.Println("| Benchmark | Measure | reeve | Baseline | Ratio | Target |\n|---|---|---|---|---|---|")
	shared := &session{dir: dir, binaries: map[string]string{}}
	var faults []error
	for _, name := range names {
		b := &Bench{Context: ctx, Quick: quick, name: name, session: shared}
		if b.Dir, err = os.MkdirTemp(dir, ""); err == nil {
			err = benchmarks[name](b)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", name, err))
		}
	}
	if shared.missed > 0 && !quick {
		faults = append(faults, fmt.Errorf("missed targets: %d", shared.missed))
	}
	return errors.Join(faults...)
}
