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
	hint, collection := spell.Hint(e.Name, e.known()), CollectionOf(e.Name)
	if e.Kind == "module" && collection != "" {
		return fmt.Sprintf("reeve does not implement the module '%s', which runs in Python from the collection %s%s",
			e.Name, collection, hint)
	}
	return fmt.Sprintf("couldn't resolve %s '%s'%s", e.Kind, e.Name, hint)
}

// ansibleModules are the modules of ansible.builtin that manage a machine.
var ansibleModules = strings.Fields(`apt apt_key apt_repository async_status cron deb822_repository
	debconf dnf dnf5 dpkg_selections expect fetch getent git group hostname iptables known_hosts mount_facts package
	package_facts pip raw reboot rpm_key service service_facts subversion systemd systemd_service sysvinit user
	yum yum_repository wait_for_connection`)

// movedModules lists, by collection, modules that Ansible still finds by their short names
// of version 2.9. A word that ends in * stands for a family.
var movedModules = map[string]string{
	"kubernetes.core":      "helm helm_* k8s_*",
	"community.okd":        "k8s_auth openshift_*",
	"community.crypto":     "acme_* certificate_complete_chain get_certificate openssh_* openssl_* x509_*",
	"ansible.posix":        "acl at authorized_key firewalld mount patch seboolean selinux synchronize sysctl",
	"community.docker":     "docker_*",
	"community.grafana":    "grafana_*",
	"community.mongodb":    "mongodb_*",
	"community.mysql":      "mysql_*",
	"community.postgresql": "postgresql_*",
	"community.rabbitmq":   "rabbitmq_*",
	"community.vmware":     "vmware_*",
	"community.zabbix":     "zabbix_*",
	"containers.podman":    "podman_*",
	"amazon.aws":           "aws_* cloudformation ec2 ec2_* iam_* rds_* route53 s3_*",
	"azure.azcollection":   "azure_*",
	"google.cloud":         "gcp_*",
	"openstack.cloud":      "os_*",
	"cisco.aci":            "aci_*",
	"awx.awx":              "tower_*",
	"ansible.windows":      "win_*",
	"community.general": "archive consul consul_* datadog_* etcd3 filesize github_* gitlab_* htpasswd influxdb_* " +
		"ini_file java_cert java_keystore jenkins_* jira keycloak_* ldap_* mail make maven_artifact npm " +
		"pagerduty read_csv redis redis_* slack terraform xml",
}

// CollectionOf returns the collection that has a module with a short name, or "" if it knows of none.
// A name that is listed whole wins over a family.
func CollectionOf(name string) (found string) {
	name = withoutBuiltin(name)
	if slices.Contains(ansibleModules, name) {
		return "ansible.builtin"
	}
	for collection, names := range movedModules {
		for listed := range strings.FieldsSeq(names) {
			if listed == name {
				return collection
			}
			if family, ok := strings.CutSuffix(listed, "*"); ok && strings.HasPrefix(name, family) {
				found = collection
			}
		}
	}
	return found
}

func isAnsibleModule(name string) bool { return CollectionOf(name) != "" }

// mayExist reports whether Ansible might find a module that is not native.
func mayExist(name string, searchesCollections bool) bool {
	short := withoutBuiltin(name)
	return isAnsibleModule(short) || short == name && (searchesCollections || strings.Count(name, ".") >= 2)
}
