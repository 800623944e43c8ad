// Package facts gathers Ansible's minimal set of facts about the machine that reeve runs on.
package facts

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Request says which facts are wanted.
type Request struct {
	// Subsets is gather_subset, and Dir is fact_path. Empty means Ansible's default.
	Subsets []string
	Dir     string
	// Now is the moment of date_time.
	Now time.Time
	// Environment is a task's own, as NAME=value.
	Environment []string
	// SkipPython leaves out the facts that only starting Python can tell.
	SkipPython bool
}

// subset is a part of the minimal set. Its facts are named without "ansible_".
type subset struct {
	name   string
	gather func(context.Context, Request) *value.Dict
}

func always(gather func() *value.Dict) func(context.Context, Request) *value.Dict {
	return func(context.Context, Request) *value.Dict { return gather() }
}

var minimal = []subset{
	{"platform", always(platform)}, {"distribution", always(distribution)}, {"lsb", always(lsb)},
	{"pkg_mgr", always(packageManager)}, {"service_mgr", always(serviceManager)}, {"user", always(account)},
	{"dns", always(resolver)}, {"cmdline", always(kernelArguments)}, {"fips", always(fips)},
	{"selinux", always(selinux)}, {"apparmor", always(apparmor)},
	{"env", environment}, {"date_time", dateTime}, {"local", local}, {"python", python},
}

// otherSubsets are names that Ansible takes too. They add nothing here.
var otherSubsets = strings.Fields(`all min caps ssh_pub_keys hardware network virtual facter ohai chroot loadavg
	iscsi nvme fibre_channel_wwn systemd mounts devices interfaces default_ipv4 default_ipv6 all_ipv4_addresses
	all_ipv6_addresses processor processor_cores processor_count is_chroot system_capabilities
	system_capabilities_enforced ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_ecdsa_public
	ssh_host_key_ed25519_public ssh_host_key_rsa_public virtualization_role virtualization_type
	virtualization_tech_guest virtualization_tech_host python_version effective_group_ids real_group_id`)

// Gather returns facts under the names of their variables, as text that is never evaluated.
func Gather(ctx context.Context, request Request) (*value.Dict, error) {
	all := &value.Dict{}
	unknown := slices.DeleteFunc(slices.Clone(request.Subsets), func(name string) bool {
		return strings.HasPrefix(name, "!") || slices.Contains(otherSubsets, name)
	})
	for _, part := range minimal {
		named := slices.Contains(request.Subsets, part.name)
		refused := slices.Contains(request.Subsets, "!min") || slices.Contains(request.Subsets, "!"+part.name)
		if refused && !named && len(unknown) == 0 {
			continue
		}
		gathered, before := part.gather(ctx, request), len(unknown)
		// A subset also answers to the name of any of its facts.
		unknown = slices.DeleteFunc(unknown, func(name string) bool {
			return name == part.name || gathered.Dig(name) != nil
		})
		if refused && !named && len(unknown) == before {
			continue
		}
		for name, fact := range gathered.All() {
			all.Set("ansible_"+value.Str(name), value.MarkUnsafe(fact))
		}
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("bad subset '%s' given to gather_subset", unknown[0])
	}
	subsets := request.Subsets
	if len(subsets) == 0 {
		subsets = []string{"all"}
	}
	all.Set("gather_subset", value.MarkUnsafe(value.Strings(subsets)))
	all.Set("module_setup", true)
	return all, nil
}

// read returns a small file's text, trimmed, or "".
func read(path string) string {
	data, _ := os.ReadFile(path) // A container lacks many of these files.
	return strings.TrimSpace(string(data))
}

func environment(_ context.Context, request Request) *value.Dict {
	variables := &value.Dict{}
	for _, setting := range append(os.Environ(), request.Environment...) {
		name, text, _ := strings.Cut(setting, "=")
		variables.Set(name, text)
	}
	return value.DictOf("env", variables)
}

func dateTime(_ context.Context, request Request) *value.Dict {
	now := request.Now
	utc, epoch := now.UTC(), strconv.FormatInt(now.Unix(), 10)
	// Week 1 begins with the year's first Monday.
	week := (now.YearDay() + 6 - (int(now.Weekday())+6)%7) / 7
	return value.DictOf("date_time", value.DictOf(
		"year", now.Format("2006"), "month", now.Format("01"), "day", now.Format("02"),
		"hour", now.Format("15"), "minute", now.Format("04"), "second", now.Format("05"),
		"weekday", now.Weekday().String(), "weekday_number", strconv.Itoa(int(now.Weekday())),
		"weeknumber", fmt.Sprintf("%02d", week),
		"epoch", epoch, "epoch_int", epoch, "date", now.Format(time.DateOnly), "time", now.Format(time.TimeOnly),
		"iso8601", utc.Format("2006-01-02T15:04:05Z"), "iso8601_micro", utc.Format("2006-01-02T15:04:05.000000Z"),
		"iso8601_basic", strings.Replace(now.Format("20060102T150405.000000"), ".", "", 1),
		"iso8601_basic_short", now.Format("20060102T150405"),
		"tz", now.Format("MST"), "tz_dst", now.Format("MST"), "tz_offset", now.Format("-0700"),
	))
}

func platform() *value.Dict {
	var system unix.Utsname
	_ = unix.Uname(&system) // It fails only for a bad pointer.
	text := unix.ByteSliceToString
	node, machine := text(system.Nodename[:]), text(system.Machine[:])
	host, domain, _ := strings.Cut(node, ".")
	found := value.DictOf(
		"system", text(system.Sysname[:]), "kernel", text(system.Release[:]), "kernel_version", text(system.Version[:]),
		"machine", machine, "architecture", machine, "userspace_architecture", machine,
		"userspace_bits", strconv.Itoa(bits.UintSize), "processor_vcpus", int64(runtime.NumCPU()),
		"nodename", node, "fqdn", node, "hostname", host, "domain", domain,
	)
	id := read("/etc/machine-id")
	if id != "" {
		found.Set("machine_id", id)
	}
	return found
}

// UserName is that of the process's user, or else its number: a container often runs as a user that has no entry.
func UserName() string {
	current, err := user.Current()
	if err != nil {
		return strconv.Itoa(os.Getuid())
	}
	return current.Username
}

func account() *value.Dict {
	name, uid, gid := UserName(), int64(os.Getuid()), int64(os.Getgid())
	gecos, home, shell := "", os.Getenv("HOME"), ""
	for line := range strings.Lines(read("/etc/passwd")) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) == 7 && fields[0] == name {
			gecos, home, shell = fields[4], fields[5], fields[6]
		}
	}
	return value.DictOf(
		"user_id", name, "user_uid", uid, "user_gid", gid, "user_gecos", gecos, "user_dir", home, "user_shell", shell,
		"real_user_id", uid, "real_group_id", gid,
		"effective_user_id", int64(os.Geteuid()), "effective_group_id", int64(os.Getegid()),
	)
}

func resolver() *value.Dict {
	dns := &value.Dict{}
	for line := range strings.Lines(read("/etc/resolv.conf")) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "nameserver":
			known, _ := value.Items(dns.Dig("nameservers"))
			dns.Set("nameservers", value.NewList(append(known, words[1])...))
		case "domain":
			dns.Set("domain", words[1])
		case "search", "sortlist":
			dns.Set(words[0], value.Strings(words[1:]))
		case "options":
			dns.Set("options", switches(words[1:], ":"))
		}
	}
	return value.DictOf("dns", dns)
}

// switches reads words that are a name and a value, or a name alone, which is true.
func switches(words []string, separator string) *value.Dict {
	found := &value.Dict{}
	for _, word := range words {
		if name, text, ok := strings.Cut(word, separator); ok {
			found.Set(name, text)
		} else {
			found.Set(name, true)
		}
	}
	return found
}

func kernelArguments() *value.Dict {
	arguments := switches(strings.Fields(read("/proc/cmdline")), "=")
	return value.DictOf("cmdline", arguments, "proc_cmdline", arguments)
}

func fips() *value.Dict { return value.DictOf("fips", read("/proc/sys/crypto/fips_enabled") == "1") }

func selinux() *value.Dict {
	return value.DictOf("selinux", statusOf("/sys/fs/selinux/enforce"), "selinux_python_present", true)
}

func apparmor() *value.Dict {
	return value.DictOf("apparmor", statusOf("/sys/kernel/security/apparmor"))
}

func statusOf(path string) *value.Dict {
	if pypath.Exists(path) {
		return value.DictOf("status", "enabled")
	}
	return value.DictOf("status", "disabled")
}

func serviceManager() *value.Dict {
	return value.DictOf("service_mgr", cmp.Or(read("/proc/1/comm"), "service"))
}

func packageManager() *value.Dict {
	for _, known := range [][2]string{
		{"apt", "/usr/bin/apt-get"}, {"dnf5", "/usr/bin/dnf5"}, {"dnf", "/usr/bin/dnf"}, {"yum", "/usr/bin/yum"},
		{"zypper", "/usr/bin/zypper"}, {"apk", "/sbin/apk"}, {"pacman", "/usr/bin/pacman"},
	} {
		if pypath.Exists(known[1]) {
			return value.DictOf("pkg_mgr", known[0])
		}
	}
	return value.DictOf("pkg_mgr", "unknown")
}
