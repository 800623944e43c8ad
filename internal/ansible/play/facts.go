package play

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"path"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// gather works out the facts that a play asked for. Few roles read any, so it
// waits until a variable is read whose name could be one.
func (r *run) gather() {
	if r.gatherAt.IsZero() {
		return
	}
	facts := r.engine.facts(r.gatherAt)
	r.gatherAt = time.Time{}
	for name, v := range facts.All() {
		r.setHostFact(value.Str(name), v)
	}
}

func (r *run) setHostFact(name string, v value.Value) {
	r.gather()
	if r.hostFacts == nil {
		r.hostFacts, r.injected = &value.Dict{}, &value.Dict{}
	}
	r.injected.Set(name, v)
	if name != "ansible_local" {
		name = strings.TrimPrefix(name, "ansible_")
	}
	r.hostFacts.Set(name, v)
}

func (e *Engine) facts(now time.Time) *value.Dict {
	facts := e.machineFacts().Clone()
	facts.Set("ansible_date_time", dateTimeFact(now))
	return facts
}

func setup(_ context.Context, call *module.Call) (*value.Dict, error) {
	r := call.Task.(*run)
	r.gathered = true
	all, filters := r.engine.facts(time.Now()), call.Args.List("filter")
	if len(filters) == 0 {
		return value.DictOf("ansible_facts", all), nil
	}
	chosen := &value.Dict{}
	for name, v := range all.All() {
		for _, filter := range filters {
			for _, pattern := range []string{value.Str(filter), "ansible_" + value.Str(filter)} {
				if ok, _ := path.Match(pattern, value.Str(name)); ok {
					chosen.Set(name, v)
				}
			}
		}
	}
	return value.DictOf("ansible_facts", chosen), nil
}

func dateTimeFact(now time.Time) *value.Dict {
	utc, epoch := now.UTC(), strconv.FormatInt(now.Unix(), 10)
	// Week 1 begins with the year's first Monday.
	week := (now.YearDay() + 6 - (int(now.Weekday())+6)%7) / 7
	return value.DictOf(
		"year", now.Format("2006"), "month", now.Format("01"), "day", now.Format("02"),
		"hour", now.Format("15"), "minute", now.Format("04"), "second", now.Format("05"),
		"weekday", now.Weekday().String(), "weekday_number", strconv.Itoa(int(now.Weekday())), "weeknumber", fmt.Sprintf("%02d", week),
		"epoch", epoch, "epoch_int", epoch, "date", now.Format(time.DateOnly), "time", now.Format(time.TimeOnly),
		"iso8601", utc.Format("2006-01-02T15:04:05Z"), "iso8601_micro", utc.Format("2006-01-02T15:04:05.000000Z"),
		"iso8601_basic", strings.Replace(now.Format("20060102T150405.000000"), ".", "", 1), "iso8601_basic_short", now.Format("20060102T150405"),
		"tz", now.Format("MST"), "tz_dst", now.Format("MST"), "tz_offset", now.Format("-0700"),
	)
}

// machineFacts are those that do not change while the process lives.
func machineFacts() *value.Dict {
	environment := &value.Dict{}
	for _, setting := range os.Environ() {
		name, text, _ := strings.Cut(setting, "=")
		environment.Set(name, text)
	}
	var system unix.Utsname
	_ = unix.Uname(&system) // It fails only for a bad pointer.
	node, machine := unix.ByteSliceToString(system.Nodename[:]), unix.ByteSliceToString(system.Machine[:])
	host, domain, _ := strings.Cut(node, ".")
	account, err := user.Current()
	if err != nil {
		// A container often runs as a user that has no entry.
		account = &user.User{Username: strconv.Itoa(os.Getuid()), HomeDir: os.Getenv("HOME")}
	}
	uid, gid := int64(os.Getuid()), int64(os.Getgid())
	return value.MarkUnsafe(value.DictOf(
		"ansible_env", environment, "ansible_local", &value.Dict{},
		"ansible_system", unix.ByteSliceToString(system.Sysname[:]), "ansible_kernel", unix.ByteSliceToString(system.Release[:]),
		"ansible_machine", machine, "ansible_architecture", machine, "ansible_processor_vcpus", int64(runtime.NumCPU()),
		"ansible_nodename", node, "ansible_fqdn", node, "ansible_hostname", host, "ansible_domain", domain,
		"ansible_user_id", account.Username, "ansible_user_dir", account.HomeDir, "ansible_user_uid", uid, "ansible_user_gid", gid,
		"ansible_real_user_id", uid, "ansible_real_group_id", gid,
		"ansible_effective_user_id", int64(os.Geteuid()), "ansible_effective_group_id", int64(os.Getegid()),
	)).(*value.Dict)
}
