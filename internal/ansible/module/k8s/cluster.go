package k8s

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/version"
)

func clusterInfoModule() *module.Module {
	return clusterModule("kubernetes.core.k8s_cluster_info", (*task).clusterInfo, []module.Param{
		{Name: "invalidate_cache", Type: module.Bool},
	})
}

func (t *task) clusterInfo(ctx context.Context) (*value.Dict, error) {
	server, err := t.serverVersion(ctx)
	if err != nil {
		return nil, err
	}
	groups, lists, err := t.session.Cluster().Discovery().ServerGroupsAndResources()
	if discovery.IsGroupDiscoveryFailedError(err) {
		module.Doubt(ctx, "an API of the cluster was unavailable")
		t.Task.Warn(err.Error())
	} else if err != nil {
		return nil, err
	}
	apis := value.NewDict(len(lists))
	for _, list := range lists {
		preferred := slices.ContainsFunc(groups, func(group *metav1.APIGroup) bool {
			return group.PreferredVersion.GroupVersion == list.GroupVersion
		})
		apis.Set(list.GroupVersion, describeKinds(list.APIResources, preferred))
	}
	config := t.session.Cluster().Config()
	connection := value.DictOf("host", config.Host, "verify_ssl", !config.Insecure,
		"cert_file", orNone(config.CertFile),
		"ssl_ca_cert", orNone(config.CAFile), "username", orNone(config.Username), "password", nil,
		"proxy", t.Args.Value("proxy"))
	return value.DictOf("changed", false, "apis", apis, "connection", connection,
		"version", value.DictOf("client", version.Version(), "server", server)), nil
}

func describeKinds(resources []metav1.APIResource, preferred bool) *value.Dict {
	kinds := &value.Dict{}
	for _, api := range resources {
		if !strings.Contains(api.Name, "/") {
			kinds.Set(api.Kind, value.DictOf("categories", value.Strings(api.Categories),
				"name", api.Name, "namespaced", api.Namespaced,
				"preferred", preferred, "short_names", value.Strings(api.ShortNames),
				"singular_name", api.SingularName))
		}
	}
	return kinds
}

func orNone(s string) value.Value {
	if s == "" {
		return nil
	}
	return s
}

func (t *task) serverVersion(ctx context.Context) (*value.Dict, error) {
	about, err := t.askServer(ctx, "/version")
	return value.DictOf("kubernetes", about), err
}

// apiGroups lists the names of the server's groups, the core group's being empty.
func (t *task) apiGroups(ctx context.Context) (*value.List, error) {
	answer, err := t.askServer(ctx, "/apis")
	groups, _ := value.Items(answer.Dig("groups"))
	names := value.NewList("")
	for _, group := range groups {
		fields, _ := group.(*value.Dict)
		names.Items = append(names.Items, fields.Dig("name"))
	}
	return names, err
}

func (t *task) askServer(ctx context.Context, path string) (*value.Dict, error) {
	data, err := t.session.Cluster().Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept",
		"application/json").DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", path, err)
	}
	return decodeJSON(data)
}
