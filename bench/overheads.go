package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// accounting matches the functions that share memory and turns among runs. It has no switch, so a profile measures it.
const accounting = `reeve/internal/(budget\.|ansible/value\.Footprint|ansible/templar\.chargeConversion|` +
	`operator\.(\(\*reconciliation\)\.chargeWrites|\(\*queue\)\.hold|\(\*place\)\.))`

// recording matches those that build a run's record and keep it. --inspect-address 0 ends only the keeping.
const recording = `reeve/internal/(record\.|inspect/history\.|ansible/play\.\(\*reporter\)\.|kube\.journal\.)`

// with returns the contender with more flags.
func (who contender) with(flags ...string) contender {
	who.command = slices.Concat(who.command, flags)
	return who
}

// reportOverheads measures what the record and the budget add to the reconciles of count settled resources.
func (c *Cluster) reportOverheads(reeve contender, count int) error {
	inspector, inspectorErr := freeAddress()
	profiler, profilerErr := freeAddress()
	if err := errors.Join(inspectorErr, profilerErr); err != nil {
		return err
	}
	settle, window := time.Duration(c.Size(10, 2))*time.Second, time.Duration(c.Size(60, 3))*time.Second
	profile := filepath.Join(c.Dir, "cpu.pprof")
	keeping := reeve.with("--inspect-address="+inspector, "--pprof-bind-address="+profiler)

	// Both run at once, since the machine's speed varies by more than the difference.
	var on, off steady
	_, err := c.WithOperator(keeping, shortPeriod, func(first *Operator) error {
		_, err := c.WithOperator(reeve.with("--inspect-address=0"), shortPeriod, func(second *Operator) error {
			var group errgroup.Group
			for o, into := range map[*Operator]*steady{first: &on, second: &off} {
				group.Go(func() (err error) {
					if err = o.Until(func(m Metrics) bool { return int(m.Runs()) >= count }); err == nil {
						*into, err = o.Steady(settle, window)
					}
					return err
				})
			}
			return group.Wait()
		})
		if err != nil {
			return err
		}
		return saveProfile(profiler, 2*window, profile)
	})
	if err != nil {
		return err
	}
	recorded, recordedErr := c.shareOf(profile, recording)
	accounted, accountedErr := c.shareOf(profile, accounting)
	if err := errors.Join(recordedErr, accountedErr); err != nil {
		return err
	}
	c.Report(Row{
		What: "CPU of a no-change reconcile whose record is kept", Value: on.cpu * 1000, Unit: "ms",
		Against: "--inspect-address 0", Baseline: off.cpu * 1000, AtMost: 1.1,
	})
	c.Report(Row{What: "building and keeping records, as a share of a CPU profile", Value: recorded, Unit: "%"})
	c.Report(Row{What: "accounting for memory and turns, likewise", Value: accounted, Unit: "%", AtMost: 5})
	return nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func saveProfile(address string, window time.Duration, path string) error {
	response, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", address, window.Seconds()))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the profiler answered %s: %s", response.Status, data)
	}
	return os.WriteFile(path, data, 0o600)
}

var shownShare = regexp.MustCompile(`Showing nodes accounting for \S+ ([\d.]+)% of`)

// shareOf returns the percentage of a profile's samples that are in, or below, the functions that match.
func (b *Bench) shareOf(profile, functions string) (float64, error) {
	var report bytes.Buffer
	cmd := b.Command("go", "tool", "pprof", "-top", "-nodefraction=0", "-focus="+functions, profile)
	cmd.Stdout = &report
	if _, err := Measure(cmd); err != nil {
		return 0, err
	}
	match := shownShare.FindStringSubmatch(report.String())
	if match == nil {
		return 0, fmt.Errorf("pprof gave no share:\n%s", &report)
	}
	return strconv.ParseFloat(match[1], 64)
}
