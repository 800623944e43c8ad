package play

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/spell"
)

// UnknownError says that a module or lookup is neither native nor found by the [Fallback].
type UnknownError struct {
	// Kind is "module" or "lookup".
	Kind, Name string
	known      func() []string
}

func (e *UnknownError) Error() string {
	hint := spell.Hint(e.Name, e.known())
	if e.Kind == "module" && isAnsibleModule(withoutBuiltin(e.Name)) {
		return fmt.Sprintf("reeve does not implement the module '%s'%s", e.Name, hint)
	}
	return fmt.Sprintf("couldn't resolve %s '%s'%s", e.Kind, e.Name, hint)
}

// ansibleModules are the modules of ansible.builtin that manage a machine.
var ansibleModules = strings.Fields(`apt apt_key apt_repository assemble async_status cron deb822_repository
	debconf dnf dnf5 dpkg_selections expect fetch getent git group hostname iptables known_hosts mount_facts package
	package_facts pip raw reboot rpm_key service service_facts subversion systemd systemd_service sysvinit user
	yum yum_repository archive synchronize`)

// movedFamilies begin the names of modules that Ansible still finds in
// collections by their short names of version 2.9.
var movedFamilies = strings.Fields(`aci_ aws_ azure_ docker_ ec2 gcp_ helm k8s_ keycloak_ mongodb_ mysql_ openssh_ openssl_
	os_ postgresql_ rabbitmq_ s3_ tower_ vmware_ win_`)

func isAnsibleModule(name string) bool {
	return slices.Contains(ansibleModules, name) ||
		slices.ContainsFunc(movedFamilies, func(family string) bool { return strings.HasPrefix(name, family) })
}

// mayExist reports whether Ansible might find a module that is not native.
func mayExist(name string, searchesCollections bool) bool {
	short := withoutBuiltin(name)
	return isAnsibleModule(short) || short == name && (searchesCollections || strings.Count(name, ".") >= 2)
}
