package dryrun

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	kubeadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/util/retry"
	controlplaneadmission "k8s.io/kubernetes/pkg/controlplane/apiserver/admission"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"
	"k8s.io/kubernetes/pkg/kubeapiserver/options"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/kubeversion"
)

// leftOut are the default plugins that would call out, or that judge by the state of a running cluster.
var leftOut = []string{
	"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook", "ResourceQuota", "NamespaceLifecycle",
	"TaintNodesByCondition",
}

// newPlugins returns the chain of the plugins that are on by default, in the server's order.
func (s *server) newPlugins(life context.Context, c *cluster) (admission.Policies, error) {
	off := options.DefaultOffAdmissionPlugins().Insert(leftOut...)
	plugins := kubeadmission.NewPlugins()
	options.RegisterAllAdmissionPlugins(plugins)
	if s.bindsPolicies() {
		mutating.Register(plugins)
		validating.Register(plugins)
	} else {
		off.Insert(mutating.PluginName, validating.PluginName)
	}
	client := clientWithSchemas{Interface: c.client, server: s}
	initializers := kubeadmission.PluginInitializers{
		initializer.New(client, c.dynamic, c.informers, allowAll, feature.DefaultFeatureGate, kubeversion.Effective(),
			life.Done(), c.mapper),
		controlplaneadmission.NewPluginInitializer(nil, exclusion.Excluded()),
	}
	names := slices.DeleteFunc(slices.Clone(options.AllOrderedPlugins), off.Has)
	chain, err := plugins.NewFromPlugins(names, noConfiguration{}, initializers, nil)
	if err != nil {
		return nil, err
	}
	return patientPlugins{chain.(admission.Policies)}, nil
}

type noConfiguration struct{}

func (noConfiguration) ConfigFor(string) (io.Reader, error) { return nil, nil }

// patientPlugins asks again while the plugin for mutating policies has not yet listed the schemas. It does that in
// the background, and has no other way to say when it is done.
type patientPlugins struct{ admission.Policies }

func (p patientPlugins) Admit(
	ctx context.Context, attributes kubeadmission.Attributes, types kubeadmission.ObjectInterfaces,
) error {
	early := func(err error) bool {
		return apierrors.IsServiceUnavailable(err) && strings.Contains(err.Error(), "Resource kind")
	}
	backoff := wait.Backoff{Duration: time.Millisecond, Factor: 2, Steps: 12}
	return retry.OnError(backoff, early, func() error { return p.Policies.Admit(ctx, attributes, types) })
}
