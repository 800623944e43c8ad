package facts

import (
	"cmp"
	"os/exec"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/keyvalue"
	"github.com/reeve/reeve/internal/ansible/value"
)

// systems gives Ansible's name and family for the ID in os-release.
var systems = map[string]struct{ name, family string }{
	"debian": {"Debian", "Debian"}, "ubuntu": {"Ubuntu", "Debian"},
	"rhel": {"RedHat", "RedHat"}, "centos": {"CentOS", "RedHat"}, "fedora": {"Fedora", "RedHat"},
	"rocky": {"Rocky", "RedHat"}, "almalinux": {"AlmaLinux", "RedHat"}, "ol": {"OracleLinux", "RedHat"},
	"amzn": {"Amazon", "RedHat"}, "sles": {"SLES", "Suse"}, "opensuse-leap": {"openSUSE Leap", "Suse"},
	"alpine": {"Alpine", "Alpine"}, "arch": {"Archlinux", "Archlinux"},
}

// releaseFiles gives, for the ID in os-release, the file that Ansible knows the system by, and its name for the format.
var releaseFiles = map[string]struct{ path, variety string }{
	"debian": {"/etc/os-release", "Debian"}, "ubuntu": {"/etc/os-release", "Debian"},
	"rhel": {"/etc/redhat-release", "RedHat"}, "fedora": {"/etc/redhat-release", "RedHat"},
	"rocky": {"/etc/redhat-release", "RedHat"}, "almalinux": {"/etc/redhat-release", "RedHat"},
	"alpine": {"/etc/alpine-release", "Alpine"},
}

// release is the fields of os-release.
type release map[string]string

func readRelease() release {
	return parseRelease(cmp.Or(read("/etc/os-release"), read("/usr/lib/os-release")))
}

func parseRelease(text string) release {
	fields := release{}
	for line := range strings.Lines(text) {
		name, setting, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[name] = keyvalue.Unquote(setting)
	}
	return fields
}

var inBrackets = regexp.MustCompile(`\((.*)\)`)

func (r release) codename() string {
	match := inBrackets.FindStringSubmatch(r["VERSION"])
	if r["VERSION_CODENAME"] == "" && match != nil {
		return match[1]
	}
	return cmp.Or(r["VERSION_CODENAME"], "NA")
}

func distribution() *value.Dict { return readRelease().facts(read("/etc/debian_version")) }

// facts takes Debian's point release, which its os-release leaves out.
func (r release) facts(debianVersion string) *value.Dict {
	id, version := cmp.Or(r["ID"], "OtherLinux"), cmp.Or(r["VERSION_ID"], "NA")
	if id == "debian" && strings.HasPrefix(debianVersion, version+".") {
		version = debianVersion
	}
	name := cmp.Or(systems[id].name, strings.ToUpper(id[:1])+id[1:])
	major, minor, hasMinor := strings.Cut(version, ".")
	found := value.DictOf("distribution", name, "os_family", cmp.Or(systems[id].family, name),
		"distribution_version", version, "distribution_major_version", major, "distribution_release", r.codename())
	if id == "debian" && hasMinor {
		found.Set("distribution_minor_version", minor)
	}
	if file, ok := releaseFiles[id]; ok {
		found.Set("distribution_file_path", file.path)
		found.Set("distribution_file_variety", file.variety)
		found.Set("distribution_file_parsed", true)
	}
	return found
}

// asLSB returns the fields of lsb-release, as the program lsb_release works them out from os-release.
func (r release) asLSB() release {
	return release{
		"DISTRIB_ID": value.Str(r.facts("").Dig("distribution")), "DISTRIB_RELEASE": cmp.Or(r["VERSION_ID"], "n/a"),
		"DISTRIB_DESCRIPTION": r["PRETTY_NAME"], "DISTRIB_CODENAME": cmp.Or(r["VERSION_CODENAME"], "n/a"),
	}
}

// lsb is empty where the system has no LSB tools, as most images do not.
func lsb() *value.Dict {
	fields, found := parseRelease(read("/etc/lsb-release")), &value.Dict{}
	if _, err := exec.LookPath("lsb_release"); err == nil && fields["DISTRIB_ID"] == "" {
		fields = readRelease().asLSB()
	}
	for _, name := range []string{"id", "release", "description", "codename"} {
		if text, ok := fields["DISTRIB_"+strings.ToUpper(name)]; ok {
			found.Set(name, text)
		}
	}
	if version, ok := fields["DISTRIB_RELEASE"]; ok {
		found.Set("major_release", strings.Split(version, ".")[0])
	}
	return value.DictOf("lsb", found)
}
