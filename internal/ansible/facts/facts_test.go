package facts

import (
	"testing"

	"github.com/reeve/reeve/internal/ansible/value"
)

func TestDistribution(t *testing.T) {
	for text, want := range map[string]string{
		"ID=\"rhel\"\nVERSION=\"9.4 (Plow)\"\nVERSION_ID=\"9.4\"": "RedHat RedHat 9.4 9 Plow",
		"ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm": "Debian Debian 12.7 12 bookworm",
		"ID=ubuntu\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble": "Ubuntu Debian 24.04 24 noble",
		"": "OtherLinux OtherLinux NA NA NA",
	} {
		found := parseRelease(text).facts("12.7")
		got := value.Str(found.Dig("distribution"))
		for _, name := range []string{"os_family", "distribution_version", "distribution_major_version",
			"distribution_release"} {
			got += " " + value.Str(found.Dig(name))
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestReleaseFileAndLSB(t *testing.T) {
	debian := parseRelease("ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm")
	found, fields := debian.facts(""), debian.asLSB()
	if found.Dig("distribution_file_variety") != "Debian" || found.Dig("distribution_file_path") != "/etc/os-release" {
		t.Errorf("the facts are %s", value.Repr(found))
	}
	if fields["DISTRIB_ID"] != "Debian" || fields["DISTRIB_RELEASE"] != "12" || fields["DISTRIB_CODENAME"] != "bookworm" {
		t.Errorf("the fields of lsb-release are %v", fields)
	}
}
