// Package profile names the distributions that the embedded cluster can stand in for, and the kinds that they add.
package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Profile is a distribution of Kubernetes. The zero value is Kubernetes alone.
type Profile string

// OpenShift adds the kinds of OpenShift, its monitoring stack and OLM.
const OpenShift Profile = "openshift"

// AddTo declares --profile.
func (p *Profile) AddTo(flags *pflag.FlagSet) {
	flags.Var(p, "profile", "add the kinds of a distribution: openshift")
}

func (p *Profile) String() string { return string(*p) }

// Type names the flag's value in the help.
func (*Profile) Type() string { return "name" }

// Set takes the flag's value.
func (p *Profile) Set(name string) error {
	if name != "" && Profile(name) != OpenShift {
		return fmt.Errorf("the only profile is %s", OpenShift)
	}
	*p = Profile(name)
	return nil
}

// Kind is a kind as OpenShift serves it.
type Kind struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
	Subresources, ShortNames     []string
}

// table has a kind on each line: its plural, group, version, name, scope, subresources and short names.
const table = `
deploymentconfigs          apps.openshift.io     v1       DeploymentConfig           Namespaced status,scale dc
buildconfigs               build.openshift.io    v1       BuildConfig                Namespaced -            bc
builds                     build.openshift.io    v1       Build                      Namespaced -            -
apiservers                 config.openshift.io   v1       APIServer                  Cluster    status       -
clusteroperators           config.openshift.io   v1       ClusterOperator            Cluster    status       co
clusterversions            config.openshift.io   v1       ClusterVersion             Cluster    status       -
consoles                   config.openshift.io   v1       Console                    Cluster    status       -
dnses                      config.openshift.io   v1       DNS                        Cluster    status       -
infrastructures            config.openshift.io   v1       Infrastructure             Cluster    status       -
ingresses                  config.openshift.io   v1       Ingress                    Cluster    status       -
networks                   config.openshift.io   v1       Network                    Cluster    -            -
proxies                    config.openshift.io   v1       Proxy                      Cluster    status       -
consoleclidownloads        console.openshift.io  v1       ConsoleCLIDownload         Cluster    status       -
consolelinks               console.openshift.io  v1       ConsoleLink                Cluster    status       -
consoleplugins             console.openshift.io  v1       ConsolePlugin              Cluster    -            -
imagestreams               image.openshift.io    v1       ImageStream                Namespaced status       is
alertmanagers              monitoring.coreos.com v1       Alertmanager               Namespaced status       am
podmonitors                monitoring.coreos.com v1       PodMonitor                 Namespaced -            pmon
prometheuses               monitoring.coreos.com v1       Prometheus                 Namespaced status       prom
prometheusrules            monitoring.coreos.com v1       PrometheusRule             Namespaced -            promrule
servicemonitors            monitoring.coreos.com v1       ServiceMonitor             Namespaced -            smon
oauthclients               oauth.openshift.io    v1       OAuthClient                Cluster    -            -
consoles                   operator.openshift.io v1       Console                    Cluster    status       -
dnses                      operator.openshift.io v1       DNS                        Cluster    status       -
ingresscontrollers         operator.openshift.io v1       IngressController          Namespaced status       -
operatorgroups             operators.coreos.com  v1       OperatorGroup              Namespaced status       og
catalogsources             operators.coreos.com  v1alpha1 CatalogSource              Namespaced status       catsrc
clusterserviceversions     operators.coreos.com  v1alpha1 ClusterServiceVersion      Namespaced status       csv,csvs
installplans               operators.coreos.com  v1alpha1 InstallPlan                Namespaced status       ip
subscriptions              operators.coreos.com  v1alpha1 Subscription               Namespaced status       sub,subs
projectrequests            project.openshift.io  v1       ProjectRequest             Cluster    -            -
projects                   project.openshift.io  v1       Project                    Cluster    -            -
routes                     route.openshift.io    v1       Route                      Namespaced status       -
securitycontextconstraints security.openshift.io v1       SecurityContextConstraints Cluster    -            scc
`

// Kinds returns those that [OpenShift] adds.
func Kinds() []Kind {
	list := func(column string) []string {
		return strings.FieldsFunc(column, func(r rune) bool { return r == ',' || r == '-' })
	}
	var kinds []Kind
	for row := range slices.Chunk(strings.Fields(table), 7) {
		kinds = append(kinds, Kind{
			Plural: row[0], Group: row[1], Version: row[2], Kind: row[3],
			Namespaced: row[4] == "Namespaced", Subresources: list(row[5]), ShortNames: list(row[6]),
		})
	}
	return kinds
}

// Find returns one of [Kinds].
func Find(name schema.GroupKind) (Kind, bool) {
	for _, kind := range Kinds() {
		if kind.Group == name.Group && kind.Kind == name.Kind {
			return kind, true
		}
	}
	return Kind{}, false
}

// Hint returns the end of a message about a kind that is not served, or "" if no profile has the kind.
func Hint(apiVersion, kind string) string {
	name := schema.FromAPIVersionAndKind(apiVersion, kind)
	if found, ok := Find(name.GroupKind()); !ok || found.Version != name.Version {
		return ""
	}
	return "; OpenShift has it, and reeve stands in for that with --profile openshift"
}
