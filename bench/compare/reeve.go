package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const (
	// maxFailures in a row, for each resource, mean that no retry will help.
	maxFailures = 3
	// busyRuns, for each resource, settle an operator that never rests.
	busyRuns = 10
	// warmRuns parse the role, fill the caches and start the Python worker. They are not measured.
	warmRuns = 3
	// measuredRuns are the fewest that are averaged.
	measuredRuns = 30
	// patience limits each wait for the operator.
	patience = 15 * time.Minute
)

// operator is `reeve run` in a process of its own, so that its CPU time is not the cluster's.
type operator struct {
	pid     int
	metrics string
	// running is cancelled when the process ends.
	running context.Context
	stop    func()
}

// progress is what the operator's metrics say.
type progress struct{ succeeded, failed, pending int }

// runReeve runs the operator until it rests.
func (k *cluster) runReeve(ctx context.Context) (*side, error) {
	o, err := k.startOperator(ctx)
	if err != nil {
		return nil, err
	}
	count := len(k.resources)
	var before progress
	_, err = o.await(count, func(now progress) bool {
		rests := now == before && now.pending == 0 && now.succeeded >= count
		before = now
		return rests || now.succeeded >= busyRuns*count
	})
	if o.stop(); err != nil {
		return nil, err
	}
	made, err := k.made(ctx)
	return &side{Objects: made}, err
}

// runAndMeasureReeve goes on to run the settled resources back to back.
func (k *cluster) runAndMeasureReeve(ctx context.Context) (*side, error) {
	result, err := k.runReeve(ctx)
	if err != nil || runtime.GOOS != "linux" {
		return result, err
	}
	for _, r := range k.resources {
		if _, err := k.kubectlOn(ctx, "annotate", r, "--overwrite", "ansible.sdk.operatorframework.io/reconcile-period=10ms"); err != nil {
			return nil, err
		}
	}
	o, err := k.startOperator(ctx)
	if err != nil {
		return nil, err
	}
	defer o.stop()
	count := len(k.resources)
	first, cpuBefore, err := o.cpuAfter(count, warmRuns*count)
	if err != nil {
		return nil, err
	}
	last, cpuAfter, err := o.cpuAfter(count, first+measuredRuns*count)
	if err != nil {
		return nil, err
	}
	result.CPU = (cpuAfter - cpuBefore) / time.Duration(last-first)
	return result, nil
}

func (k *cluster) startOperator(ctx context.Context) (*operator, error) {
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().String()
	command := k.command(ctx, k.reeve, "run", "--watches-file", k.watches.Path, "--metrics-bind-address", address, "--health-probe-bind-address", "0")
	if err := errors.Join(free.Close(), command.Start()); err != nil {
		return nil, err
	}
	running, ended := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() { ended(errors.Join(errors.New("the operator stopped"), command.Wait())) }()
	stop := func() {
		_ = command.Process.Signal(os.Interrupt) // fails only if it has ended
		<-running.Done()
	}
	return &operator{pid: command.Process.Pid, metrics: "http://" + address + "/metrics", running: running, stop: stop}, nil
}

// cpuAfter waits for a number of runs, and returns how many there were and the CPU time so far.
func (o *operator) cpuAfter(resources, runs int) (int, time.Duration, error) {
	now, err := o.await(resources, func(now progress) bool { return now.succeeded >= runs })
	if err != nil {
		return 0, 0, err
	}
	cpu, err := treeCPU(o.pid)
	return now.succeeded, cpu, err
}

// await reads the metrics until done says so, or the runs keep failing.
func (o *operator) await(resources int, done func(progress) bool) (progress, error) {
	ctx, cancel := context.WithTimeoutCause(o.running, patience, errors.New("the operator did not settle"))
	defer cancel()
	var lastSuccess progress
	for {
		select {
		case <-ctx.Done():
			return progress{}, context.Cause(ctx)
		case <-time.After(2 * time.Second):
		}
		now, err := o.progress(ctx)
		switch {
		case err != nil: // It is not listening yet.
		case now.failed-lastSuccess.failed >= maxFailures*resources:
			return now, fmt.Errorf("%d runs failed", now.failed)
		case done(now):
			return now, nil
		case now.succeeded > lastSuccess.succeeded:
			lastSuccess = now
		}
	}
}

func (o *operator) progress(ctx context.Context) (p progress, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, o.metrics, nil)
	if err != nil {
		return p, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		name, rest, _ := strings.Cut(lines.Text(), "{")
		series, number, _ := strings.Cut(rest, "} ")
		n, _ := strconv.Atoi(number) // the series below are whole numbers
		switch {
		case name == "workqueue_depth", name == "controller_runtime_active_workers":
			p.pending += n
		case name != "ansible_operator_reconcile_result":
		case strings.Contains(series, `result="succeeded"`):
			p.succeeded += n
		default:
			p.failed += n
		}
	}
	return p, lines.Err()
}
