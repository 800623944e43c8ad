package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project/launch"
	"github.com/reeve/reeve/internal/release/manifests"
)

// parts are the objects that install an operator, by where they go in a bundle.
type parts struct {
	deployment        appsv1.Deployment
	role, clusterRole rbacv1.ClusterRole
	crds              []*definition.Definition
	// beside get files of their own.
	beside []manifest.Object
}

func (d *Draft) sort(objects []map[string]any) (p parts, err error) {
	convert := runtime.DefaultUnstructuredConverter.FromUnstructured
	for _, content := range objects {
		object := manifest.Object{Content: content}
		kind := object.Kind()
		switch {
		case slices.Contains([]string{"Namespace", "ServiceAccount", "RoleBinding", "ClusterRoleBinding"}, kind):
			// OLM makes these.
		case kind == "Deployment":
			err = errors.Join(err, convert(content, &p.deployment))
		case kind == "Role":
			err = errors.Join(err, convert(content, &p.role))
		case kind == "ClusterRole" && strings.HasPrefix(object.Name(), d.Package+"."):
			err = errors.Join(err, convert(content, &p.clusterRole))
		case !definition.Is(object):
			p.beside = append(p.beside, object)
		case !slices.ContainsFunc(d.csv.Spec.CustomResourceDefinitions.Required, named(object.Name())):
			crd, crdErr := definition.Decode(object)
			p.crds, p.beside, err = append(p.crds, crd), append(p.beside, object), errors.Join(err, crdErr)
		}
	}
	if len(p.deployment.Spec.Template.Spec.Containers) == 0 {
		err = errors.Join(err, errors.New("--values leaves no Deployment to install"))
	}
	return p, err
}

func named(name string) func(olm.CRDDescription) bool {
	return func(crd olm.CRDDescription) bool { return crd.Name == name }
}

// setInstall keeps the Deployment and the rules of a base that has them, and adds what the operator needs.
func (d *Draft) setInstall(p parts) {
	d.csv.Spec.InstallStrategy.StrategyName = olm.InstallStrategyNameDeployment
	install := &d.csv.Spec.InstallStrategy.StrategySpec
	chosen := ""
	if len(install.DeploymentSpecs) == 0 {
		install.DeploymentSpecs = []olm.StrategyDeploymentSpec{d.adapt(p.deployment)}
	} else {
		deployment, _ := d.base.Child("spec", "install", "spec", "deployments", "0")
		container, _ := launch.OperatorContainer(deployment)
		chosen = container.Text("name")
		d.Note(d.base.File + ": keeping its Deployment and rules, and adding the derived rules")
	}
	pod := &install.DeploymentSpecs[0].Spec.Template.Spec
	if len(pod.Containers) == 0 {
		pod.Containers = p.deployment.Spec.Template.Spec.Containers
	}
	i := max(0, slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == chosen }))
	container := &pod.Containers[i]
	container.Image = d.Image
	setVariable(container, manifests.FromField("POD_NAME", "metadata.name"))
	setVariable(container, manifests.FromField("WATCH_NAMESPACE", "metadata.annotations['olm.targetNamespaces']"))

	// OLM grants `permissions` in each namespace that is watched, and across the cluster if all are.
	pod.ServiceAccountName = cmp.Or(pod.ServiceAccountName, d.Package)
	install.Permissions = grant(install.Permissions, pod.ServiceAccountName, p.role.Rules)
	install.ClusterPermissions = grant(install.ClusterPermissions, pod.ServiceAccountName, p.clusterRole.Rules)
}

// adapt makes a Deployment one that can replace the last release's, in whichever namespace that is.
func (d *Draft) adapt(deployment appsv1.Deployment) olm.StrategyDeploymentSpec {
	container := &deployment.Spec.Template.Spec.Containers[0]
	_, container.Args = launch.CutFlag(container.Args, "--leader-election-namespace")
	lease, _ := launch.CutFlag(launch.ReadDeployment(d.operator.Root).Args, "--leader-election-id")
	if lease != "" {
		_, container.Args = launch.CutFlag(container.Args, "--leader-election-id")
		container.Args = append(container.Args, "--leader-election-id="+lease)
	}
	// A selector cannot be changed.
	previous, _ := d.Previous.csv()
	before, _ := previous.Child("spec", "install", "spec", "deployments", "0")
	labels, _ := before.Get("spec", "selector", "matchLabels").(map[string]any)
	if before.Text("name") == deployment.Name && len(labels) > 0 {
		deployment.Spec.Selector.MatchLabels = map[string]string{}
		for name, value := range labels {
			deployment.Spec.Selector.MatchLabels[name] = fmt.Sprint(value)
			deployment.Spec.Template.Labels[name] = fmt.Sprint(value)
		}
	}
	return olm.StrategyDeploymentSpec{Name: deployment.Name, Label: deployment.Labels, Spec: deployment.Spec}
}

func setVariable(container *corev1.Container, variable corev1.EnvVar) {
	i := slices.IndexFunc(container.Env, func(other corev1.EnvVar) bool { return other.Name == variable.Name })
	if i < 0 {
		container.Env = append(container.Env, variable)
	} else {
		container.Env[i] = variable
	}
}

type permissions = olm.StrategyDeploymentPermissions

func grant(all []permissions, account string, rules []rbacv1.PolicyRule) []permissions {
	i := slices.IndexFunc(all, func(p permissions) bool { return p.ServiceAccountName == account })
	if i < 0 {
		i, all = len(all), append(all, permissions{ServiceAccountName: account, Rules: []rbacv1.PolicyRule{}})
	}
	for _, rule := range rules {
		if !slices.ContainsFunc(all[i].Rules, func(held rbacv1.PolicyRule) bool { return reflect.DeepEqual(held, rule) }) {
			all[i].Rules = append(all[i].Rules, rule)
		}
	}
	return all
}

// setInstallModes offers those that work, unless the base has chosen. A resource of no namespace may have children
// in any, and OLM serves a conversion only for all namespaces.
func (d *Draft) setInstallModes(crds []*definition.Definition) {
	if len(d.csv.Spec.InstallModes) > 0 {
		return
	}
	needsAll := slices.ContainsFunc(crds, func(crd *definition.Definition) bool {
		return crd.Spec.Scope == apiextensionsv1.ClusterScoped || convertsByWebhook(crd)
	})
	for _, watch := range d.operator.Program.Watches {
		needsAll = needsAll || watch.Group == "" && slices.Contains([]string{"Namespace", "Node"}, watch.Kind)
	}
	d.csv.Spec.InstallModes = []olm.InstallMode{
		{Type: olm.InstallModeTypeOwnNamespace, Supported: !needsAll},
		{Type: olm.InstallModeTypeSingleNamespace, Supported: !needsAll},
		{Type: olm.InstallModeTypeMultiNamespace, Supported: !needsAll},
		{Type: olm.InstallModeTypeAllNamespaces, Supported: true},
	}
}

func convertsByWebhook(crd *definition.Definition) bool {
	return crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// setRelatedImages lists what a cluster without the internet must mirror: the containers' images, and those that a
// variable named RELATED_IMAGE_* gives.
func (d *Draft) setRelatedImages() {
	related := &d.csv.Spec.RelatedImages
	add := func(name, image string) {
		name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
		i := slices.IndexFunc(*related, func(other olm.RelatedImage) bool { return other.Name == name })
		switch {
		case image == "":
		case i >= 0:
			(*related)[i].Image = image
		case !slices.ContainsFunc(*related, func(other olm.RelatedImage) bool { return other.Image == image }):
			*related = append(*related, olm.RelatedImage{Name: name, Image: image})
		}
	}
	// Building the objects has shown that the Dockerfile can be read.
	dockerfile, _ := launch.ReadDockerfile(launch.FindDockerfile(d.operator.Root), nil)
	env := dockerfile.Env
	for _, deployment := range d.csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		pod := deployment.Spec.Template.Spec
		for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
			add(container.Name, container.Image)
			for _, variable := range container.Env {
				env = env.With(launch.Setting{Name: variable.Name, Value: variable.Value})
			}
		}
	}
	for _, variable := range env {
		if name, ok := strings.CutPrefix(variable.Name, "RELATED_IMAGE_"); ok {
			add(name, variable.Value)
		}
	}
}
