package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Operator is a running operator whose metrics can be read.
type Operator struct {
	*Bench
	cmd     *exec.Cmd
	metrics string
	started time.Time
}

// contender is an operator's command line, without the flags that all of them take.
type contender struct {
	name    string
	command []string
	dir     string
}

// reeveIn is the slim binary, as an image would run it.
func (b *Bench) reeveIn(dir string) (contender, error) {
	program, err := b.Binary("reeve-operator")
	return contender{"reeve", []string{program, "run", "--health-probe-bind-address=0"}, dir}, err
}

func (b *Bench) handwritten() (contender, error) {
	program := filepath.Join(b.session.dir, "handwritten")
	_, err := Measure(b.Command("go", "build", "-o", program, modulePath+"/bench/handwritten"))
	return contender{"hand-written Go", []string{program}, "."}, err
}

// WithOperator runs an operator until use returns, and returns what it cost in all.
func (c *Cluster) WithOperator(who contender, period time.Duration, use func(*Operator) error) (Usage, error) {
	metrics, err := freeAddress()
	if err != nil {
		return Usage{}, err
	}
	o := &Operator{Bench: c.Bench, metrics: metrics, started: time.Now()}
	log, err := os.CreateTemp(c.Dir, "operator-*.log")
	if err != nil {
		return Usage{}, err
	}
	defer log.Close()
	o.cmd = c.Command(who.command[0],
		append(who.command[1:], "--metrics-bind-address="+o.metrics, "--reconcile-period="+period.String())...)
	o.cmd.Dir, o.cmd.Stderr = who.dir, log
	o.cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "ANSIBLE_GATHERING=explicit", "TMPDIR="+c.Dir)
	if err := o.cmd.Start(); err != nil {
		return Usage{}, err
	}
	if err = o.Until(func(Metrics) bool { return true }); err == nil {
		err = use(o)
	}
	peak := peakMiB(o.cmd.Process.Pid)
	if err = errors.Join(err, o.cmd.Process.Signal(os.Interrupt), o.cmd.Wait()); err != nil {
		text, _ := os.ReadFile(log.Name())
		return Usage{}, fmt.Errorf("%s: %w\n%s", who.name, err, text[max(0, len(text)-2000):])
	}
	usage := UsageOf(o.cmd.ProcessState, time.Since(o.started))
	if peak > 0 {
		usage.PeakMiB = peak
	}
	return usage, nil
}

// peakMiB is the process's own peak on Linux, where the figure at exit starts at the parent's. Elsewhere it is 0.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

// Metrics holds the sum of each metric's series.
type Metrics map[string]float64

// Runs counts the reconciles that have ended without error.
func (m Metrics) Runs() float64 {
	return m["controller_runtime_reconcile_total"] - m["controller_runtime_reconcile_errors_total"]
}

// Metrics scrapes the operator.
func (o *Operator) Metrics() (Metrics, error) {
	response, err := http.Get("http://" + o.metrics + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	metrics := Metrics{}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		if line := lines.Text(); !strings.HasPrefix(line, "#") {
			number, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			metrics[line[:strings.IndexAny(line, "{ ")]] += number
		}
	}
	return metrics, lines.Err()
}

// Until scrapes the operator, less and less often, until done accepts its metrics.
func (o *Operator) Until(done func(Metrics) bool) error {
	for start := time.Now(); ; {
		metrics, err := o.Metrics()
		if err == nil && done(metrics) {
			return nil
		}
		waited := time.Since(start)
		if waited > patience || err != nil && waited > time.Minute {
			return errors.Join(errors.New("the operator did not get there in time"), err)
		}
		if err := o.pause(min(10*time.Millisecond+waited/2, 5*time.Second)); err != nil {
			return err
		}
	}
}

// steady is what a stretch of reconciles that change nothing cost.
type steady struct {
	// cpu is seconds for each reconcile.
	cpu, perSecond, requests float64
}

// Steady watches the operator for a while, once it has had time to settle.
func (o *Operator) Steady(settle, window time.Duration) (steady, error) {
	if err := o.pause(settle); err != nil {
		return steady{}, err
	}
	before, err := o.Metrics()
	start := time.Now()
	if err := errors.Join(err, o.pause(window)); err != nil {
		return steady{}, err
	}
	after, err := o.Metrics()
	runs := after.Runs() - before.Runs()
	return steady{
		cpu:       (after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]) / runs,
		perSecond: runs / time.Since(start).Seconds(),
		requests:  after["rest_client_requests_total"] - before["rest_client_requests_total"],
	}, err
}
